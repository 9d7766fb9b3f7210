package content

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/applysim/applysim/sim/internal/object"
)

const (
	// A value is distinctive from shortestMixed characters if it has letters and others, and else from shortestWord.
	shortestMixed, shortestWord = 6, 11
	// shortestSqueezed is how many letters and digits identify a value without its punctuation.
	shortestSqueezed = 12
	// longestSought is as much of a value's start as is sought. Its lines are sought too.
	longestSought = 256
	// longestUnpacked bounds what a compressed value may grow to.
	longestUnpacked = 16 << 20
)

// A Secret is the content of a manifest or a patch, and the Secret that it is for.
type Secret struct {
	ID      object.ID
	Content map[string]any
}

// Secrets finds a scenario's Secret values where they do not belong, however they are quoted, folded or encoded.
type Secrets struct {
	hider  *strings.Replacer
	exist  bool
	values func() secretValues
	// public has the values that turn up in all else that the scenario writes, which prove no leak.
	public func() map[*secretValue]bool
}

// A Leak is a Secret's value that turned up in a text.
type Leak struct {
	// Holders are the Secrets that have the value, and Key its key in the first of them.
	Holders []object.ID
	Key     string
}

type secretValue struct {
	Leak
	// isShortLine marks a line of a file: enough to withhold a text for, but too common to blame anyone.
	isShortLine     bool
	exact, squeezed []string
	// position is in the order of the Secrets and their keys.
	position int
}

type secretValues struct{ exact, squeezed finder }

func (v secretValues) in(text sought) map[*secretValue]bool {
	found := map[*secretValue]bool{}
	v.exact.mark(text.exact, found)
	v.squeezed.mark(text.squeezed, found)
	return found
}

// sought is a text to search, also without all that quoting or folding may add to it.
type sought struct{ exact, squeezed string }

// squeeze keeps the ASCII letters and digits that are not part of an escape such as \n or \u00e9.
func squeeze(text string) string {
	kept := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if c := text[i]; c == '\\' && i+1 < len(text) {
			i += escapeLengths[text[i+1]]
		} else if c <= unicode.MaxASCII && (unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))) {
			kept = append(kept, c)
		}
	}
	return string(kept)
}

var escapeLengths = map[byte]int{'n': 1, 'r': 1, 't': 1, 'x': 3, 'u': 5, 'U': 9}

// NewSecrets does its work when first asked. Public gives the text of all that is not a Secret's value.
func NewSecrets(secrets []Secret, public func() string) *Secrets {
	contents := make([]map[string]any, len(secrets))
	for i, secret := range secrets {
		contents[i] = secret.Content
	}
	s := &Secrets{hider: Hider(contents), exist: len(secrets) > 0}
	s.public = sync.OnceValue(func() map[*secretValue]bool {
		text := public()
		return s.values().in(sought{text, squeeze(text)})
	})
	s.values = sync.OnceValue(func() secretValues { return valuesOf(secrets) })
	return s
}

// Any says whether there is a Secret at all.
func (s *Secrets) Any() bool { return s.exist }

// WithoutValues is all of a Secret that is not secret, its keys included.
func WithoutValues(secret map[string]any) map[string]any {
	public := maps.Clone(secret)
	for _, field := range []string{"data", "stringData"} {
		if entries, isMap := secret[field].(map[string]any); isMap {
			public[field] = slices.Sorted(maps.Keys(entries))
		}
	}
	return public
}

func valuesOf(secrets []Secret) secretValues {
	values, known := secretValues{newFinder(), newFinder()}, map[string]*secretValue{}
	add := func(id object.ID, key, plain string, isLine bool) {
		if known[plain] == nil && isDistinctive(plain) {
			value := newSecretValue(plain, isLine)
			value.Key, value.position = key, len(known)
			known[plain] = value
			values.exact.add(value.exact, value)
			values.squeezed.add(value.squeezed, value)
		}
		if value := known[plain]; value != nil && !slices.Contains(value.Holders, id) {
			value.Holders, value.isShortLine = append(value.Holders, id), value.isShortLine && isLine
		}
	}
	for _, secret := range secrets {
		for _, field := range []string{"data", "stringData"} {
			entries, _ := secret.Content[field].(map[string]any)
			for _, key := range slices.Sorted(maps.Keys(entries)) {
				plain := fmt.Sprint(entries[key])
				if decoded, err := base64.StdEncoding.DecodeString(plain); field == "data" && err == nil {
					plain = string(decoded)
				}
				add(secret.ID, key, strings.TrimSpace(plain), false)
				for line := range strings.Lines(plain) {
					add(secret.ID, key, strings.TrimSpace(line), true)
				}
			}
		}
	}
	return values
}

func isDistinctive(plain string) bool {
	isOther := func(r rune) bool { return !unicode.IsLetter(r) }
	return len(plain) >= shortestWord || len(plain) >= shortestMixed && strings.ContainsFunc(plain, unicode.IsLetter) && strings.ContainsFunc(plain, isOther)
}

func newSecretValue(plain string, isLine bool) *secretValue {
	value := &secretValue{isShortLine: isLine && len(plain) < shortestHiddenLine}
	plain = plain[:min(len(plain), longestSought)]
	forms := []string{plain}
	if !isLine {
		quoted := Render(plain)
		forms = append(forms, quoted[1:len(quoted)-1], strings.ReplaceAll(plain, "'", "''"), url.QueryEscape(plain),
			hex.EncodeToString([]byte(plain)), strings.Trim(fmt.Sprintf("%d", []byte(plain)), "[]"))
		// In a longer text, a value's base64 depends on where it starts. The ends depend on its neighbours.
		for offset, skipped := range []int{0, 2, 3} {
			padded := append(make([]byte, offset), plain...)
			forms = append(forms, base64.RawStdEncoding.EncodeToString(padded)[skipped:len(padded)*4/3])
		}
	}
	for _, form := range slices.Compact(slices.Sorted(slices.Values(forms))) {
		if value.exact = append(value.exact, form); len(squeeze(form)) >= shortestSqueezed {
			value.squeezed = append(value.squeezed, squeeze(form))
		}
	}
	return value
}

func holdsAny(text string, forms []string) bool {
	return slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(text, form) })
}

// soughtIn is a text, and what it unpacks to if it is all base64 or gzip, as a release record is.
func soughtIn(text string) sought {
	all := text
	for layer := []byte(text); len(layer) > shortestMixed; all += "\n" + string(layer) {
		if decoded, err := base64.StdEncoding.AppendDecode(nil, layer); err == nil {
			layer = decoded
		} else if packed, err := gzip.NewReader(bytes.NewReader(layer)); err == nil && len(all) < longestUnpacked {
			layer, _ = io.ReadAll(io.LimitReader(packed, longestUnpacked)) // What was read before an error is sought too.
		} else {
			break
		}
	}
	return sought{all, squeeze(all)}
}

func (s *Secrets) valuesIn(text string) (found []*secretValue) {
	if len(text) < shortestMixed || len(s.values().exact.values) == 0 {
		return nil
	}
	for value := range s.values().in(soughtIn(text)) {
		if !s.public()[value] {
			found = append(found, value)
		}
	}
	slices.SortFunc(found, func(a, b *secretValue) int { return a.position - b.position })
	return found
}

// LeaksIn lists the distinctive values that a text holds.
func (s *Secrets) LeaksIn(text string) (leaks []Leak) {
	for _, value := range s.valuesIn(text) {
		if !value.isShortLine {
			leaks = append(leaks, value.Leak)
		}
	}
	return leaks
}

// Replace hides each value that is spelt in one of the usual ways. It is quick.
func (s *Secrets) Replace(text string) string { return s.hider.Replace(text) }

// Hide is Replace, but hides the whole text if that would leave a value, or a part of one, in it.
func (s *Secrets) Hide(text string) string {
	replaced := s.Replace(text)
	isRespelt := func(value *secretValue) bool { return !holdsAny(text, value.exact) }
	if len(s.valuesIn(replaced)) > 0 || slices.ContainsFunc(s.valuesIn(text), isRespelt) {
		return Hidden
	}
	return replaced
}
