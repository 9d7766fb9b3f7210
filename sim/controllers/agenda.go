package controllers

import (
	"cmp"
	"container/heap"
	"time"
)

// An agenda holds the objects to look at now, and those to look at later.
type agenda struct {
	queue  queue
	alarms alarms
}

func (a *agenda) busy() bool { return len(a.queue) > 0 }

func (a *agenda) add(e *entry) {
	if e != nil && !e.queued && !e.removed {
		e.queued = true
		heap.Push(&a.queue, e)
	}
}

func (a *agenda) take() *entry {
	e := heap.Pop(&a.queue).(*entry)
	e.queued = false
	return e
}

func (a *agenda) abandon() {
	for a.busy() {
		a.take()
	}
}

// setAlarm has e looked at no later than the moment given.
func (a *agenda) setAlarm(e *entry, at time.Time) {
	switch {
	case e.removed:
	case e.alarm == nil:
		e.alarm = &alarm{at: at, entry: e}
		heap.Push(&a.alarms, e.alarm)
	case at.Before(e.alarm.at):
		e.alarm.at = at
		heap.Fix(&a.alarms, e.alarm.position)
	}
}

func (a *agenda) clearAlarm(e *entry) {
	if e.alarm != nil {
		heap.Remove(&a.alarms, e.alarm.position)
		e.alarm = nil
	}
}

func (a *agenda) nextAlarm() (time.Time, bool) {
	if len(a.alarms) == 0 {
		return time.Time{}, false
	}
	return a.alarms[0].at, true
}

func (a *agenda) dueBy(moment time.Time) bool {
	return len(a.alarms) > 0 && !a.alarms[0].at.After(moment)
}

func (a *agenda) ringAlarms(now time.Time) {
	for a.dueBy(now) {
		e := a.alarms[0].entry
		a.clearAlarm(e)
		a.add(e)
	}
}

// A queue gives out dependents before their owners. An owner therefore sees all
// the changes of one moment together, and runs once however many pods it has.
type queue []*entry

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q queue) Less(i, j int) bool {
	a, b := q[i], q[j]
	return cmp.Or(
		cmp.Compare(a.resource.rank, b.resource.rank),
		cmp.Compare(a.ref.Namespace, b.ref.Namespace),
		cmp.Compare(a.ref.Name, b.ref.Name),
		cmp.Compare(a.serial, b.serial),
	) < 0
}
func (q *queue) Push(e any) { *q = append(*q, e.(*entry)) }
func (q *queue) Pop() any   { return popLast((*[]*entry)(q)) }

type alarm struct {
	at       time.Time
	entry    *entry
	position int
}

type alarms []*alarm

func (a alarms) Len() int           { return len(a) }
func (a alarms) Less(i, j int) bool { return a[i].at.Before(a[j].at) }
func (a alarms) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].position, a[j].position = i, j
}
func (a *alarms) Push(x any) {
	added := x.(*alarm)
	added.position = len(*a)
	*a = append(*a, added)
}
func (a *alarms) Pop() any { return popLast((*[]*alarm)(a)) }

func popLast[T any](items *[]*T) *T {
	end := len(*items) - 1
	last := (*items)[end]
	(*items)[end] = nil
	*items = (*items)[:end]
	return last
}
