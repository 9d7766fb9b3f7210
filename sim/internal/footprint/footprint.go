// Package footprint estimates the memory that manifests need in a run, so that too many can be refused before it starts.
package footprint

import (
	"fmt"
	"math"
	"reflect"
	"runtime/debug"
	"slices"

	"github.com/applysim/applysim/sim/internal/object"
)

// These are what stays on the heap, as measured on manifests that are large in one way each. BenchmarkMemoryLimit checks them.
const (
	perObject = 4 << 10
	perValue  = 2560
	perByte   = 12
	// A CRD also has a handler, and a workload its revisions.
	perCRDOrWorkload = 100 << 10
	// Its schema is compiled too.
	perCRDValue = 512
	// The judge keeps no copy of a pod.
	perPod, perPodValue, perPodByte = 12 << 10, 100, 4
	// A manifest that comes again costs a share of the first if it differs, and a line in the report if not.
	changedPercent, perRepeat = 40, 1 << 10
	// The collector and the program itself take the rest.
	heapPercent = 55

	defaultLimit = 1 << 30
)

// An Error says that the manifests up to this one are over the limit.
type Error struct{ Limit int64 }

func (e Error) Error() string {
	return fmt.Sprintf("the manifests up to here need more than the limit of %d MiB of memory; split them, or raise it with GOMEMLIMIT, as in GOMEMLIMIT=%dGiB",
		e.Limit>>20, 4*(e.Limit>>30))
}

// An Estimate adds up manifests. The zero value is for a run that keeps one version of each object.
type Estimate struct {
	// KeepsVersions is for a scenario, whose record has each write.
	KeepsVersions bool

	bytes   int64
	objects map[object.ID]*cost
}

type cost struct {
	last map[string]any
	// Each is the most that any version asked for.
	own, pods, perPod int64
}

// Exceeded reports whether Add has returned an error, as it does only once.
func (e *Estimate) Exceeded() bool { return e.bytes > Limit()/100*heapPercent }

// Percent is how much of the limit is used.
func (e *Estimate) Percent() int64 { return e.bytes / (Limit() / 100 * heapPercent / 100) }

// Limit is 1 GiB, or GOMEMLIMIT if that is more.
func Limit() int64 {
	if set := debug.SetMemoryLimit(-1); set != math.MaxInt64 {
		return max(set, defaultLimit)
	}
	return defaultLimit
}

// Add counts a manifest of an object, or a patch to it.
func (e *Estimate) Add(id object.ID, content map[string]any) error {
	if e.Exceeded() {
		return nil
	}
	if e.objects == nil {
		e.objects = map[object.ID]*cost{}
	}
	if e.objects[id] == nil {
		e.objects[id] = &cost{}
	}
	if e.bytes += e.objects[id].add(id, content, e.KeepsVersions); e.Exceeded() {
		return Error{Limit()}
	}
	return nil
}

// add returns by how much the cost grows.
func (c *cost) add(id object.ID, content map[string]any, keepsVersions bool) (grown int64) {
	if reflect.DeepEqual(c.last, content) {
		return perRepeat
	}
	before := c.own + c.pods*c.perPod
	values, bytes := size(content)
	own := perObject + perValue*values + perByte*bytes
	if id.GroupKind() == object.CRDKind {
		own += perCRDValue * values
	}
	if keepsVersions && c.last != nil {
		// A write is recorded with the whole object, however small the patch.
		grown = max(own, c.own) / 100 * changedPercent
	}
	template, isWorkload := object.PathOf("spec", "template").In(content).(map[string]any)
	if isWorkload = isWorkload && slices.Contains([]string{"apps", "batch"}, id.Group); isWorkload {
		claims, _ := object.PathOf("spec", "volumeClaimTemplates").In(content).([]any)
		values, bytes := size([]any{template, claims})
		// A claim comes with a volume.
		c.pods, c.perPod = max(c.pods, 1), max(c.perPod, perPod*int64(1+2*len(claims))+perPodValue*values+perPodByte*bytes)
	}
	for _, field := range []string{"replicas", "parallelism", "completions"} {
		if count, _ := object.PathOf("spec", field).In(content).(int64); c.pods > 0 {
			c.pods = max(c.pods, min(count, math.MaxInt32))
		}
	}
	if c.last == nil && (isWorkload || id.GroupKind() == object.CRDKind) {
		grown += perCRDOrWorkload
	}
	c.last, c.own = content, max(c.own, own)
	return grown + c.own + c.pods*c.perPod - before
}

// size counts the values, maps and lists included, and the bytes of keys and strings.
func size(value any) (values, bytes int64) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			v, b := size(inner)
			values, bytes = values+v, bytes+b+int64(len(key))
		}
	case []any:
		for _, inner := range value {
			v, b := size(inner)
			values, bytes = values+v, bytes+b
		}
	case string:
		bytes = int64(len(value))
	}
	return values + 1, bytes
}
