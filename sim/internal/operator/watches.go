package operator

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// Watches are the server's end of a manager's watches. No stream says when it has sent all that
// there is, so each is read until it has told of every object as a list then shows it.
type Watches struct {
	Server http.RoundTripper
	Feed   *Feed

	open []*watched
	// revision is the server's when all were last read.
	revision string
}

type watched struct {
	id     int
	kind   schema.GroupKind
	list   url.URL
	body   io.Closer
	events *bufio.Reader
	// delivered has the revision of each object that the manager has been sent, or has listed itself.
	delivered map[types.UID]uint64
	// listing says that the events which list what there is have not all come.
	listing, needsBookmark bool
}

func revisionOf(resourceVersion string) uint64 {
	revision, _ := strconv.ParseUint(resourceVersion, 10, 64) // None is the oldest.
	return revision
}

// Open begins a watch for as long as ctx lasts. The reply has no body, unless it is a refusal.
func (w *Watches) Open(ctx context.Context, request Request, kind schema.GroupKind) (*http.Response, error) {
	sent, query := request.Clone(ctx), request.URL.Query()
	query.Del("timeoutSeconds") // The server would count it in real time.
	sent.URL.RawQuery = query.Encode()
	sent.Header.Set("Accept", strings.ReplaceAll(sent.Header.Get("Accept"), runtime.ContentTypeProtobuf, runtime.ContentTypeJSON))
	response, err := w.Server.RoundTrip(sent)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	from := revisionOf(query.Get("resourceVersion"))
	each := &watched{
		id: request.Watch, kind: kind, list: *sent.URL, body: response.Body, events: bufio.NewReader(response.Body),
		delivered: map[types.UID]uint64{}, needsBookmark: query.Get("sendInitialEvents") == "true",
	}
	each.listing = each.needsBookmark || from == 0
	each.list.RawQuery = url.Values{"labelSelector": query["labelSelector"], "fieldSelector": query["fieldSelector"]}.Encode()
	w.open, w.revision, response.Body = append(w.open, each), "", http.NoBody
	if !each.listing {
		stored, _, err := w.list(ctx, each.list)
		for uid, revision := range stored {
			each.delivered[uid] = min(revision, from)
		}
		return response, err
	}
	return response, nil
}

// Read gives the feed all that has happened since the last call. It asks lagOf for each event that tells of a change.
func (w *Watches) Read(ctx context.Context, now time.Time, lagOf func(schema.GroupKind) Lag) error {
	if len(w.open) == 0 {
		return nil
	}
	anyList := w.open[0].list
	anyList.Path, anyList.RawQuery = "/api/v1/namespaces", "limit=1"
	_, revision, err := w.list(ctx, anyList)
	if err != nil || revision == w.revision && revision != "" {
		return err
	}
	w.revision = revision
	return w.ReadKind(ctx, schema.GroupKind{}, now, lagOf)
}

// ReadKind is Read for the watches of one kind, or of all if that is empty.
func (w *Watches) ReadKind(ctx context.Context, kind schema.GroupKind, now time.Time, lagOf func(schema.GroupKind) Lag) (err error) {
	w.open = slices.DeleteFunc(w.open, func(each *watched) (ended bool) {
		if err == nil && (kind.Empty() || each.kind == kind) {
			ended, err = w.read(ctx, each, now, lagOf)
		}
		return ended
	})
	return err
}

func (w *Watches) read(ctx context.Context, from *watched, now time.Time, lagOf func(schema.GroupKind) Lag) (ended bool, err error) {
	stored, _, err := w.list(ctx, from.list)
	if err != nil {
		return false, err
	}
	for unsent := from.unsent(stored); len(unsent) > 0 || from.needsBookmark || stored == nil; {
		event := Event{watch: from.id, kind: from.kind, path: from.list.String(), sent: now}
		if stored != nil {
			event.line, _ = from.events.ReadBytes('\n') // At its end there is no whole line.
		}
		if json.Unmarshal(event.line, &event.header) != nil || event.Type == watch.Error {
			event.line = nil
			w.Feed.add(event, Lag{})
			return true, from.body.Close()
		}
		switch about := event.Object.Metadata; {
		case event.Type == watch.Bookmark && about.Annotations[metav1.InitialEventsAnnotationKey] == "":
			continue // It came by real time.
		case event.Type == watch.Bookmark:
			from.needsBookmark = false
		case event.Type == watch.Deleted:
			delete(from.delivered, about.UID)
		default:
			from.delivered[about.UID] = revisionOf(about.ResourceVersion)
		}
		if uid := event.Object.Metadata.UID; from.delivered[uid] == stored[uid] {
			delete(unsent, uid)
		} else {
			unsent[uid] = true
		}
		if from.listing {
			w.Feed.add(event, Lag{})
		} else {
			w.Feed.add(event, lagOf(from.kind))
		}
	}
	from.listing = false
	return false, nil
}

func (w *watched) unsent(stored map[types.UID]uint64) map[types.UID]bool {
	differs := map[types.UID]bool{}
	for _, revisions := range []map[types.UID]uint64{stored, w.delivered} {
		for uid := range revisions {
			if stored[uid] != w.delivered[uid] {
				differs[uid] = true
			}
		}
	}
	return differs
}

// list gives nil if the server refuses, as it does once the kind is gone.
func (w *Watches) list(ctx context.Context, at url.URL) (stored map[types.UID]uint64, revision string, err error) {
	request := (&http.Request{Method: http.MethodGet, URL: &at, Header: http.Header{}}).WithContext(ctx)
	request.Header.Set("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")
	response, err := w.Server.RoundTrip(request)
	if err != nil {
		return nil, "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, "", nil
	}
	var list struct {
		Metadata metadata
		Items    []struct{ Metadata metadata }
	}
	if err := json.NewDecoder(response.Body).Decode(&list); err != nil {
		return nil, "", fmt.Errorf("listing %s: %w", at.Path, err)
	}
	stored = map[types.UID]uint64{}
	for _, item := range list.Items {
		stored[item.Metadata.UID] = revisionOf(item.Metadata.ResourceVersion)
	}
	return stored, list.Metadata.ResourceVersion, nil
}
