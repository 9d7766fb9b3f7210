// Package baseline is what a new kube-apiserver serves and holds: its
// discovery documents and its bootstrap objects. With them a cluster answers
// discovery, and starts, without building a handler.
//
// The files under data are recorded from each release's real server by the parity suite,
// which fails when they no longer agree with it. To record those of one release again:
//
//	APPLYSIM_KUBERNETES=1.34 APPLYSIM_RECORD_BASELINE=1 go test ./sim/memory -ginkgo.focus=baseline
package baseline

import (
	"bytes"
	"embed"
	"encoding/json"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/applysim/applysim/sim/backend"
)

//go:embed data
var data embed.FS

func read(release backend.Release, name string) ([]byte, error) {
	return data.ReadFile("data/" + release.String() + "/" + name)
}

const (
	// Revision is above the resourceVersion of every recorded object.
	Revision = 300
	// Day stands in the recorded objects for the day on which a cluster starts.
	Day = "1999-09-09"
	// Instant stands for the moment at which it starts.
	Instant = Day + "T09:09:09Z"
)

// Objects returns, as JSON, a resource's objects in a cluster begun at start with the given service ranges.
func Objects(resource schema.GroupResource, start time.Time, ranges []netip.Prefix) [][]byte {
	lines, err := read(backend.CurrentRelease(), "objects/"+resource.String()+".jsonl")
	if err != nil {
		return nil // most resources start empty
	}
	lines = bytes.ReplaceAll(lines, []byte(Instant), []byte(start.UTC().Format(time.RFC3339)))
	lines = bytes.ReplaceAll(lines, []byte(Day), []byte(start.UTC().Format(time.DateOnly)))
	if resource.Resource == "services" || resource.Resource == "servicecidrs" || resource.Resource == "ipaddresses" {
		lines = []byte(readdress(ranges).Replace(string(lines)))
	}
	return slices.Collect(bytes.Lines(lines))
}

// readdress moves the recorded range, and the kubernetes Service at its first address.
func readdress(ranges []netip.Prefix) *strings.Replacer {
	cidrs, _ := json.Marshal(ranges) // A prefix is text.
	family := `"IPv4"`
	if ranges[0].Addr().Is6() {
		family = `"IPv6"`
	}
	return strings.NewReplacer(`["10.0.0.0/24"]`, string(cidrs), `"10.0.0.1"`, strconv.Quote(ranges[0].Addr().Next().String()), `"IPv4"`, family)
}

// A Version is one group version and its resources.
type Version struct {
	schema.GroupVersion
	Resources []metav1.APIResource
}

// Has reports whether the version serves a resource, such as "pods/status".
func (v Version) Has(resource string) bool {
	return slices.ContainsFunc(v.Resources, func(r metav1.APIResource) bool { return r.Name == resource })
}

// Versions lists the built-in group versions that this process serves, most
// preferred first. Callers share the result and must not change it.
func Versions() []Version {
	if other := served.Load(); other != nil {
		return *other
	}
	return Recorded()
}

var served atomic.Pointer[[]Version]

// Serve replaces the recorded versions, for a process whose settings are not the default. It must come before any request.
func Serve(versions []Version) { served.Store(&versions) }

// Recorded is Versions under kube-apiserver's default settings.
var Recorded = sync.OnceValue(func() []Version { return recordedFor(backend.CurrentRelease()) })

// Later lists the resources and subresources that the latest release serves, and this process's does not.
var Later = sync.OnceValue(func() (later []schema.GroupVersionResource) {
	if backend.CurrentRelease() == backend.Latest {
		return nil
	}
	for _, version := range recordedFor(backend.Latest) {
		for _, resource := range version.Resources {
			if !slices.ContainsFunc(Recorded(), func(own Version) bool { return own.GroupVersion == version.GroupVersion && own.Has(resource.Name) }) {
				later = append(later, version.WithResource(resource.Name))
			}
		}
	}
	return later
})

func recordedFor(release backend.Release) []Version {
	lines, err := read(release, "discovery.jsonl")
	utilruntime.Must(err)
	var versions []Version
	for line := range bytes.Lines(lines) {
		var list metav1.APIResourceList
		utilruntime.Must(json.Unmarshal(line, &list))
		group, version, grouped := strings.Cut(list.GroupVersion, "/")
		if !grouped {
			group, version = "", group
		}
		versions = append(versions, Version{schema.GroupVersion{Group: group, Version: version}, list.APIResources})
	}
	return versions
}

// Find returns a built-in group version.
func Find(wanted schema.GroupVersion) (Version, bool) {
	for _, version := range Versions() {
		if version.GroupVersion == wanted {
			return version, true
		}
	}
	return Version{}, false
}

// HasGroup reports whether a group is built in.
func HasGroup(group string) bool {
	return slices.ContainsFunc(Versions(), func(v Version) bool { return v.Group == group })
}

// Groups lists the built-in groups, the core group included.
func Groups() []metav1.APIGroup { return GroupsOf(Versions()) }

// GroupsOf gathers versions, which are in order of preference, into groups.
func GroupsOf(versions []Version) []metav1.APIGroup {
	var groups []metav1.APIGroup
	for _, version := range versions {
		entry := metav1.GroupVersionForDiscovery{GroupVersion: version.String(), Version: version.Version}
		if len(groups) == 0 || groups[len(groups)-1].Name != version.Group {
			groups = append(groups, metav1.APIGroup{Name: version.Group, PreferredVersion: entry})
		}
		last := &groups[len(groups)-1]
		last.Versions = append(last.Versions, entry)
	}
	return groups
}
