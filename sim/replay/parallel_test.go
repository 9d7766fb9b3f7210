package replay_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
	"github.com/applysim/applysim/sim/replay"
	"github.com/applysim/applysim/sim/scenario"
	"github.com/applysim/applysim/sim/subject"
)

func TestLargeCasesTakeTurns(t *testing.T) {
	const text = `{version: 1, name: large, steps: [{expect: {mayFail: true}, apply: {objects: [
  {apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {replicas: %[1]d, template: {}}},
  {apiVersion: apps/v1, kind: Deployment, metadata: {name: b}, spec: {replicas: %[1]d, template: {}}},
  {apiVersion: apps/v1, kind: Deployment, metadata: {name: c}, spec: {replicas: %[1]d, template: {}}}]}}]}`
	slow := withApplier(func(context.Context, subject.ApplyRequest) ([]subject.Claim, error) {
		<-time.After(time.Second)
		return nil, errors.New("nothing was sent")
	})
	for replicas, want := range map[int]time.Duration{1: time.Second, 10_000: 2 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			g, server, began := NewWithT(t), memory.New(), time.Now()
			defer server.Close()
			parsed, err := scenario.Parse("large.scenario.yaml", fmt.Appendf(nil, text, replicas))
			g.Expect(err).NotTo(HaveOccurred())
			options := replay.Options{Subject: slow, Backends: []backend.Backend{server}}
			g.Expect(replay.RunAll(t.Context(), replay.Cases(parsed), 2, options, replay.Progress{})).To(HaveLen(2))
			g.Expect(time.Since(began)).To(Equal(want), "with %d replicas", replicas)
		})
	}
}
