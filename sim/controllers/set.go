// Package controllers supplies the controllers that an API server lacks.
package controllers

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
)

var errUnbuilt = errors.New("controllers: not built yet")

type Set struct{}

func New(config *rest.Config, clock clock.PassiveClock) (*Set, error) { return &Set{}, nil }
func (s *Set) Observe(config *rest.Config) *rest.Config               { return rest.CopyConfig(config) }
func (s *Set) Settle(ctx context.Context) error                       { return nil }
func (s *Set) Next() (time.Time, bool)                                { return time.Time{}, false }
func (s *Set) Run(ctx context.Context) error                          { <-ctx.Done(); return nil }
func (s *Set) RunObserved(ctx context.Context) error                  { <-ctx.Done(); return nil }
func (s *Set) SetPods(of Ref, b PodBehaviour)                         {}
func (s *Set) ScriptStatus(of Ref, script []StatusAt)                 {}
func (s *Set) Truth(ctx context.Context, of Ref) (Truth, error)       { return Truth{}, errUnbuilt }
