// Package clusterfile reads the file that says what a user's cluster is like
// before anything is applied, and makes a fresh cluster so. docs/cluster.md has the format.
package clusterfile

import (
	"cmp"
	"errors"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/internal/input"
	"github.com/applysim/applysim/sim/internal/object"
	"github.com/applysim/applysim/sim/internal/yamlfile"
	"github.com/applysim/applysim/sim/scenario"
)

// A Cluster is what a cluster file says. The zero value is a cluster with nothing of the user's.
type Cluster struct {
	ServiceRanges []netip.Prefix
	// Settings are the server's others, and its release.
	Settings backend.Server
	// ServiceAccountAdmission is nil if the file leaves it to the command.
	ServiceAccountAdmission *bool
	Objects                 []scenario.Manifest
	// File is the cluster file, and Paths are the files and folders that the objects were read from.
	File  string
	Paths []string
}

// Server gives the API server's settings, with ServiceAccount admission as given unless the file says.
func (c Cluster) Server(serviceAccountAdmission bool) backend.Server {
	if c.ServiceAccountAdmission != nil {
		serviceAccountAdmission = *c.ServiceAccountAdmission
	}
	server := c.Settings
	server.ServiceRanges, server.ServiceAccountAdmission = c.ServiceRanges, serviceAccountAdmission
	return server
}

const formatVersion = 1

type file struct {
	Version                 int      `json:"version"`
	Kubernetes              string   `json:"kubernetes,omitempty"`
	ServiceRanges           []string `json:"serviceRanges,omitempty"`
	ServiceAccountAdmission *bool    `json:"serviceAccountAdmission,omitempty"`
	Objects                 []string `json:"objects,omitempty"`

	EnableAdmissionPlugins  []string        `json:"enableAdmissionPlugins,omitempty"`
	DisableAdmissionPlugins []string        `json:"disableAdmissionPlugins,omitempty"`
	AuthorizationModes      []string        `json:"authorizationModes,omitempty"`
	NodePortRange           string          `json:"nodePortRange,omitempty"`
	FeatureGates            map[string]bool `json:"featureGates,omitempty"`
	RuntimeConfig           map[string]bool `json:"runtimeConfig,omitempty"`
	AllowPrivileged         *bool           `json:"allowPrivileged,omitempty"`
}

// Read reads a cluster file and the objects that it names. It reports every fault, each with its file and line.
// It settles the release that this process answers for.
func Read(path string) (Cluster, error) { return ReadFor(0, path) }

// ReadFor is Read for the same cluster at another release, unless that is zero.
func ReadFor(release backend.Release, path string) (Cluster, error) {
	root, err := parse(path)
	if err != nil {
		return Cluster{}, err
	}
	var f file
	// A later version may have keys that this one would call unknown.
	if at := root.At("version"); yamlfile.Decode(at, &f.Version) == nil && f.Version != formatVersion {
		return Cluster{}, at.Errorf("version %d is not known; this applysim reads version %d", f.Version, formatVersion)
	}
	if err := yamlfile.Decode(root, &f); err != nil {
		return Cluster{}, err
	}
	c := Cluster{File: path, ServiceAccountAdmission: f.ServiceAccountAdmission}
	faults := []error{c.setKubernetes(root.At("kubernetes"), f.Kubernetes, release)}
	for i, text := range f.ServiceRanges {
		faults = append(faults, c.addRange(root.At("serviceRanges").Index(i), text))
	}
	faults = append(faults, c.addSettings(root, f)...)
	for i, name := range f.Objects {
		faults = append(faults, c.addObjects(root.At("objects").Index(i), filepath.Dir(path), name))
	}
	if err := yamlfile.Join(faults...); err != nil {
		return Cluster{}, err
	}
	return c, nil
}

// ReadCRDs gives what --crds stands for: the CRDs and StorageClasses of a file, a
// folder with its subfolders or a kustomization, or of stdin if the path is "-".
func ReadCRDs(path string, stdin io.Reader) ([]scenario.Manifest, error) {
	return input.ReadKinds(path, stdin, object.CRDKind.Kind, "StorageClass")
}

func parse(path string) (yamlfile.Node, error) {
	stream, err := os.Open(path)
	if err != nil {
		return yamlfile.Node{}, yamlfile.Unreadable(path, err)
	}
	defer stream.Close()
	data, err := yamlfile.Read(path, stream)
	if err != nil {
		return yamlfile.Node{}, err
	}
	switch documents, err := yamlfile.Parse(path, data); {
	case err != nil:
		return yamlfile.Node{}, err
	case len(documents) == 0:
		return yamlfile.Node{}, &yamlfile.Error{File: path, Cause: `the file is empty; a cluster file begins with "version: 1"`}
	case documents[0].At("apiVersion").Text() != "":
		return yamlfile.Node{}, documents[0].Errorf(`this is a manifest or a kubeconfig; a cluster file has "version: 1", and names manifests under "objects"`)
	case len(documents) > 1:
		return yamlfile.Node{}, documents[1].Errorf(`a cluster file is one document; put manifests in a file of their own, and name that under "objects"`)
	default:
		return documents[0], nil
	}
}

func (c *Cluster) setKubernetes(at yamlfile.Node, text string, instead backend.Release) (err error) {
	var named backend.Release
	if text != "" {
		named, err = backend.ParseRelease(text)
	}
	if err == nil {
		c.Settings.Kubernetes, err = backend.Ask(cmp.Or(instead, named))
	}
	if err != nil {
		return at.Errorf("%v", err)
	}
	return nil
}

func (c *Cluster) addRange(at yamlfile.Node, text string) error {
	serviceRange, err := netip.ParsePrefix(text)
	if err != nil {
		return at.Errorf("service range %q is not a CIDR such as 10.96.0.0/12", text)
	}
	ranges := append(c.ServiceRanges, serviceRange)
	if err := (backend.Server{ServiceRanges: ranges}).Check(); err != nil {
		return at.Errorf("%v", err)
	}
	c.ServiceRanges = ranges
	return nil
}

func (c *Cluster) addObjects(at yamlfile.Node, folder, name string) error {
	switch {
	case name == "" || name == "-":
		return at.Errorf("%q names no file or folder", name)
	case strings.Contains(name, "://"):
		return at.Errorf("applysim reads no URL; download %s first", name)
	case !filepath.IsAbs(name):
		name = filepath.Join(folder, name)
	}
	manifests, err := input.Read(name, nil)
	if whole, ok := errors.AsType[*yamlfile.Error](err); ok && whole.File == name && whole.Line == 0 {
		return at.Errorf("%v", err)
	}
	faults := []error{err}
	for _, manifest := range manifests {
		if manifest.Object.GetName() == "" {
			faults = append(faults, faultOf(manifest, "the manifest has no metadata.name; generateName cannot stand in for it"))
		}
	}
	c.Objects, c.Paths = append(c.Objects, manifests...), append(c.Paths, name)
	return errors.Join(faults...)
}

func faultOf(manifest scenario.Manifest, cause string) error {
	return &yamlfile.Error{File: manifest.File, Line: manifest.Line, Cause: cause}
}
