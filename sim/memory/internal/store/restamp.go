package store

import (
	"context"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
)

// onClock makes an update behave as if upstream's code, which reads the wall
// clock and has no hook, had read c.
func onClock(ctx context.Context, c clock.PassiveClock, update storage.UpdateFunc) storage.UpdateFunc {
	info, _ := request.RequestInfoFrom(ctx)
	deleting := info == nil || info.Verb != "update" && info.Verb != "patch"
	return func(live runtime.Object, response storage.ResponseMeta) (runtime.Object, *uint64, error) {
		now := c.Now()
		metadata, err := meta.Accessor(live)
		if err != nil {
			return nil, nil, err
		}
		before := deletionOf(metadata)
		if deleting && before.at != nil {
			// Upstream compares a shortened grace period with the wall clock.
			metadata.SetDeletionTimestamp(&metav1.Time{Time: time.Now().Add(before.at.Sub(now))})
		}
		next, ttl, err := update(live, response)
		if err != nil {
			metadata.SetDeletionTimestamp(before.at)
			return nil, nil, err
		}
		if metadata, err = meta.Accessor(next); err != nil {
			return nil, nil, err
		}
		if after := deletionOf(metadata); deleting && after.at != nil {
			metadata.SetDeletionTimestamp(&metav1.Time{Time: deletionTime(before, after.grace, now)})
		}
		RestampStatus(next, now)
		return next, ttl, nil
	}
}

type deletion struct {
	at    *metav1.Time
	grace time.Duration
}

func deletionOf(object metav1.Object) deletion {
	return deletion{object.GetDeletionTimestamp(), time.Duration(ptr.Deref(object.GetDeletionGracePeriodSeconds(), 0)) * time.Second}
}

// deletionTime is when a grace period ends. A shortened one still runs from
// the first request, but does not end in the past.
func deletionTime(before deletion, grace time.Duration, now time.Time) time.Time {
	switch {
	case before.at == nil:
		return now.Add(grace)
	case grace == before.grace:
		return before.at.Time
	}
	if end := before.at.Add(grace - before.grace); end.After(now) {
		return end
	}
	return now
}

// RestampStatus sets to now each time in a built-in object's status that the
// server has just read from the wall clock. Only those carry a monotonic
// reading: a time that was sent or stored has been through a decoder.
func RestampStatus(object runtime.Object, now time.Time) {
	if status := reflect.ValueOf(object).Elem().FieldByName("Status"); status.IsValid() {
		restamp(status, now.Round(0))
	}
}

var timeType = reflect.TypeFor[metav1.Time]()

func restamp(v reflect.Value, now time.Time) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			restamp(v.Elem(), now)
		}
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Struct {
			for i := range v.Len() {
				restamp(v.Index(i), now)
			}
		}
	case reflect.Struct:
		if !v.CanSet() {
			return
		}
		if v.Type() != timeType {
			for i := range v.NumField() {
				restamp(v.Field(i), now)
			}
		} else if t := v.Addr().Interface().(*metav1.Time); !reflect.DeepEqual(t.Time, t.Round(0)) {
			t.Time = now
		}
	}
}
