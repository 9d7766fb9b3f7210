package controllers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// scriptManager is the field manager of scripted statuses.
const scriptManager = "scripted-controller"

type script struct {
	start time.Time
	steps []StatusAt
	// played counts the steps done for the object with this uid. A new object starts again.
	uid    types.UID
	played int
	state  State
}

// ScriptStatus plays the controller of a custom resource: it writes each status
// at its time, counted from this call, and replaces any earlier script. The
// object need not exist yet; steps that are due by the time it appears are played
// at once. Until a step gives a State, the truth is [Progressing]. An empty
// script ends the scripting.
func (s *Set) ScriptStatus(of Ref, steps []StatusAt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(steps) == 0 {
		delete(s.scripts, of)
	} else {
		steps = slices.Clone(steps)
		slices.SortStableFunc(steps, func(a, b StatusAt) int { return cmp.Compare(a.After, b.After) })
		s.scripts[of] = &script{start: s.clock.Now(), steps: steps}
	}
	s.revisit(of)
}

func (s *Set) playScript(ctx context.Context, e *entry) error {
	sc := s.scripts[e.ref]
	if sc == nil {
		return nil
	}
	if sc.uid != e.obj.GetUID() {
		sc.uid, sc.played, sc.state = e.obj.GetUID(), 0, Progressing
	}
	for sc.played < len(sc.steps) && !e.removed {
		step := sc.steps[sc.played]
		if s.waitUntil(e, sc.start.Add(step.After)) {
			return nil
		}
		err := s.writeScripted(ctx, e, step)
		var unanswered *noAnswer
		if errors.Is(err, errStale) || errors.As(err, &unanswered) {
			return err
		}
		sc.played++
		if err != nil {
			s.agenda.add(e)
			return fmt.Errorf("the scripted status after %s: %w", step.After, err)
		}
		sc.state = cmp.Or(step.State, sc.state)
	}
	return nil
}

func (s *Set) writeScripted(ctx context.Context, e *entry, step StatusAt) error {
	if step.Status == nil && !step.Observed {
		return nil
	}
	var obj unstructured.Unstructured
	path := e.resource.path(e.ref.Namespace, e.ref.Name, "status")
	hasSubresource, err := s.readJSON(ctx, path, &obj.Object)
	if err != nil {
		return err
	}
	if !hasSubresource {
		path = e.resource.path(e.ref.Namespace, e.ref.Name, "")
		if found, err := s.readJSON(ctx, path, &obj.Object); !found {
			return cmp.Or(err, s.refresh(ctx, e), errStale)
		}
	}
	old, _ := obj.Object["status"].(map[string]any)
	status := map[string]any{}
	if step.Status != nil {
		maps.Copy(status, step.Status)
	} else {
		maps.Copy(status, old)
	}
	if step.Observed {
		status["observedGeneration"] = obj.GetGeneration()
		if !hasSubresource && !sameJSON(status, old) {
			// Without the subresource this very write moves the generation.
			status["observedGeneration"] = obj.GetGeneration() + 1
		}
	}
	obj.Object["status"] = status
	body, err := json.Marshal(obj.Object)
	if err != nil {
		return err
	}
	// Strict, or a field that the schema lacks would be dropped in silence.
	err = send(ctx, s.client.Put().AbsPath(path).Param("fieldManager", scriptManager).Param("fieldValidation", "Strict").
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body), false, nil)
	if apierrors.IsConflict(err) {
		return errStale
	}
	if err != nil {
		return err
	}
	return s.refresh(ctx, e)
}

func sameJSON(a, b map[string]any) bool {
	left, errLeft := json.Marshal(a)
	right, errRight := json.Marshal(b)
	return errLeft == nil && errRight == nil && string(left) == string(right)
}
