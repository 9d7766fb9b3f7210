package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/applysim/applysim/sim/internal/yamlfile"
	"github.com/applysim/applysim/sim/scenario"
)

// A Chart is what must be known of one before Helm runs it.
type Chart struct {
	Path, Name, Version string
	// CRDs are those in crds/, of subcharts too, whether or not the values enable these.
	CRDs []scenario.Manifest
	// RemoteSchema is an address that Helm would fetch to check the values, or "".
	RemoteSchema string
}

const (
	chartFile  = "Chart.yaml"
	schemaFile = "values.schema.json"
	// maxUnpacked is Helm's own limit on an archive.
	maxUnpacked = 100 << 20
	maxNesting  = 20
)

// IsChart says whether a path is a chart's folder, or is named as its archive.
func IsChart(name string) bool {
	_, err := os.Stat(filepath.Join(name, chartFile))
	return err == nil || strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".tar.gz")
}

// Load reads a chart's folder or archive.
func Load(name string) (*Chart, error) {
	if strings.Contains(name, "://") {
		return nil, &scenario.Error{File: name, Cause: "applysim reads no URL; download the chart first, with helm pull"}
	}
	r := &reader{files: map[string][]byte{}, left: maxUnpacked}
	if err := r.read(name, ""); err != nil {
		return nil, yamlfile.Unreadable(name, err)
	}
	var metadata struct{ Name, Version string }
	text, err := yamlfile.Text(name, r.files[chartFile])
	if err = errors.Join(err, yaml.Unmarshal(text, &metadata)); err != nil || metadata.Name == "" {
		return nil, &scenario.Error{File: name, Cause: "it has no Chart.yaml that names the chart; helm lint says what is wrong"}
	}
	chart := &Chart{Path: name, Name: metadata.Name, Version: metadata.Version}
	for _, file := range slices.Sorted(maps.Keys(r.files)) {
		switch data := r.files[file]; {
		case path.Base(file) == schemaFile && chart.RemoteSchema == "":
			chart.RemoteSchema = remoteReference(data)
		case inCRDs(file):
			chart.CRDs = append(chart.CRDs, parse(string(data), path.Join(chart.Name, file))...)
		}
	}
	return chart, nil
}

// ownPart is a file's name within the chart or subchart that has it.
func ownPart(file string) string {
	for parts := strings.SplitN(file, "/", 3); len(parts) == 3 && parts[0] == "charts"; parts = strings.SplitN(file, "/", 3) {
		file = parts[2]
	}
	return file
}

func inCRDs(file string) bool {
	return strings.HasPrefix(ownPart(file), "crds/") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(file)))
}

func isPackedSubchart(file string) bool {
	return path.Dir(ownPart(file)) == "charts" && path.Ext(file) == ".tgz"
}

// A reader keeps the few files of a chart that matter here, with each subchart unpacked.
type reader struct {
	files map[string][]byte
	left  int64
}

// read follows links, as Helm does. The file is the path's name in the chart.
func (r *reader) read(name, file string) error {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		stream, err := os.Open(name)
		if err != nil {
			return err
		}
		defer stream.Close()
		return r.take(file, stream)
	}
	entries, err := os.ReadDir(name)
	for _, entry := range entries {
		inner := path.Join(file, entry.Name())
		top, _, _ := strings.Cut(ownPart(inner), "/")
		if err == nil && slices.Contains([]string{chartFile, schemaFile, "crds", "charts"}, top) {
			err = r.read(filepath.Join(name, entry.Name()), inner)
		}
	}
	return err
}

func (r *reader) take(file string, stream io.Reader) error {
	isArchive := file == "" || isPackedSubchart(file)
	if !isArchive && file != chartFile && ownPart(file) != schemaFile && !inCRDs(file) {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(stream, r.left+1))
	switch r.left -= int64(len(data)); {
	case err != nil:
		return err
	case r.left < 0 || strings.Count(file, "charts/") > maxNesting:
		return fmt.Errorf("the chart is over the limit of %d MiB, or of %d levels of subcharts", maxUnpacked>>20, maxNesting)
	case isArchive:
		return r.unpack(path.Dir(file), data)
	}
	r.files[file] = data
	return nil
}

func (r *reader) unpack(folder string, data []byte) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return fmt.Errorf("this is no chart's archive: %w", err)
	}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("this is no chart's archive: %w", err)
		}
		// An archive holds one folder, which has the chart's name.
		file := path.Clean(strings.ReplaceAll(header.Name, `\`, "/"))
		if folder == "." {
			_, file, _ = strings.Cut(file, "/")
		}
		if header.FileInfo().Mode()&fs.ModeType == 0 && file != "" {
			if err := r.take(path.Join(folder, file), archive); err != nil {
				return err
			}
		}
	}
}

// remoteReference is the first address in a JSON Schema that a validator would have to fetch.
func remoteReference(schema []byte) string {
	var root any
	_ = json.Unmarshal(schema, &root) // Helm says what is wrong with it.
	var references []string
	own := map[string]bool{"": true}
	var visit func(value any, base *url.URL)
	visit = func(value any, base *url.URL) {
		resolve := func(key string) *url.URL {
			text, _ := value.(map[string]any)[key].(string)
			resolved, err := base.Parse(text)
			if err != nil {
				return base
			}
			resolved.Fragment, resolved.RawFragment = "", ""
			return resolved
		}
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				visit(item, base)
			}
		case map[string]any:
			base = resolve("$id")
			own[base.String()] = true
			for _, key := range []string{"$ref", "$dynamicRef", "$recursiveRef", "$schema"} {
				// A validator has the drafts of JSON Schema built in.
				if target := resolve(key); strings.HasPrefix(target.Scheme, "http") && target.Host != "json-schema.org" {
					references = append(references, target.String())
				}
			}
			for _, field := range value {
				visit(field, base)
			}
		}
	}
	visit(root, &url.URL{})
	if references = slices.DeleteFunc(references, func(address string) bool { return own[address] }); len(references) > 0 {
		return slices.Min(references)
	}
	return ""
}
