package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/applysim/applysim/scenarios/internal/apischema"
	"github.com/applysim/applysim/scenarios/internal/tree"
)

// mostRepairs bounds the dry runs that one repair may take.
const mostRepairs = 100

// An attempt is a manifest, and what the server said of it.
type attempt struct {
	manifest tree.Object
	answer
}

func (s *search) attempt(manifest tree.Object) attempt {
	made := attempt{manifest, s.tryCreate(manifest)}
	for _, each := range made.objections {
		if at, rest := s.locate(manifest, each); len(rest) > 0 && s.kind.Type.At(at).Field(rest[0]) != nil {
			s.learn(s.kind.Type.At(at).Field(rest[0]), each)
		}
	}
	return made
}

// repair meets the server's objections one by one, by setting and removing fields near them. It leaves alone what is at keep.
func (s *search) repair(start attempt, keep tree.Path) (attempt, bool) {
	seen, left := map[string]bool{start.String(): true}, mostRepairs
	var from func(attempt) (attempt, bool)
	from = func(current attempt) (attempt, bool) {
		if current.accepted() {
			return current, true
		}
		first := current.objections[0]
		for _, manifest := range s.remedies(current.manifest, first, keep) {
			if left--; left < 0 {
				break
			}
			next := s.attempt(manifest)
			stands := slices.ContainsFunc(next.objections, func(other objection) bool { return other.gist() == first.gist() })
			if stands || seen[next.String()] || len(next.objections) > len(current.objections) {
				continue
			}
			seen[next.String()] = true
			if repaired, ok := from(next); ok {
				return repaired, true
			}
		}
		return start, false
	}
	return from(start)
}

var (
	pathStep = regexp.MustCompile(`[^.\[\]]+`)
	word     = regexp.MustCompile(`\w+`)
)

// locate finds the innermost struct that an objection is about, and what the objection's path has left after it.
func (s *search) locate(manifest tree.Object, about objection) (at, rest tree.Path) {
	path := tree.Path(pathStep.FindAllString(about.field, -1))
	for depth := len(path) - 1; depth > 0; depth-- {
		if s.isStruct(manifest, path[:depth]) {
			return path[:depth], path[depth:]
		}
	}
	return nil, path
}

// isStruct says whether a struct is at a path, or could be made there without a list.
func (s *search) isStruct(manifest tree.Object, path tree.Path) bool {
	of := s.kind.Type.At(path)
	return of != nil && of.Form == apischema.Struct && (tree.Get(manifest, path) != nil || s.isStruct(manifest, path.Parent()))
}

// remedies differ from a refused manifest by one field: first those that the objection names, then any that is near it.
func (s *search) remedies(refused tree.Object, about objection, keep tree.Path) []tree.Object {
	at, rest := s.locate(refused, about)
	words := word.FindAllString(strings.ToLower(strings.Join(rest, " ")+" "+about.message), -1)
	places := []tree.Path{at, slices.Concat(at, rest), keep[:max(len(keep)-1, 0)], keep[:max(len(keep)-2, 0)]}
	var named, removals, additions []tree.Object
	for i, place := range places {
		if !s.isStruct(refused, place) || slices.ContainsFunc(places[:i], func(earlier tree.Path) bool { return slices.Equal(earlier, place) }) {
			continue
		}
		for _, field := range s.kind.Type.At(place).Fields {
			path := place.Child(field.Name)
			if path.Contains(keep) || !s.mayReplace(path, field) {
				continue
			}
			var edits []tree.Object
			for _, candidate := range s.candidates(field) {
				edits = append(edits, tree.With(refused, path, candidate))
			}
			if slices.Contains(words, strings.ToLower(field.Name)) {
				named = append(named, edits...)
			} else if tree.Get(refused, path) == nil {
				additions = append(additions, edits[0])
			}
			if tree.Get(refused, path) != nil {
				removals = append(removals, tree.With(refused, path, nil))
			}
		}
	}
	return slices.Concat(named, removals, additions)
}
