package controllers

import (
	"math"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/utils/ptr"
)

// Upstream keeps these rules private, and reads the wall clock in them.
const (
	defaultTolerance  = 0.1
	defaultDownWindow = 5 * time.Minute
	// longestWindow is the most that a window or a policy's period can look back.
	longestWindow = time.Hour

	notStabilized = "ReadyForNewScale"
	withinRange   = "DesiredWithinRange"
)

// scaleMessages go with the reasons of an autoscaler's conditions.
var scaleMessages = map[string]string{
	notStabilized:         "recommended size matches current size",
	"ScaleUpStabilized":   "recent recommendations were lower than current one, applying the lowest recent recommendation",
	"ScaleDownStabilized": "recent recommendations were higher than current one, applying the highest recent recommendation",
	withinRange:           "the desired count is within the acceptable range",
	"TooFewReplicas":      "the desired replica count is less than the minimum replica count",
	"TooManyReplicas":     "the desired replica count is more than the maximum replica count",
	"ScaleUpLimit":        "the desired replica count is increasing faster than the maximum scale rate",
	"ScaleDownLimit":      "the desired replica count is decreasing faster than the maximum scale rate",
}

type sample struct {
	replicas int32
	at       time.Time
}

// A scaleHistory is what an autoscaler has recommended, and by how much it has scaled.
type scaleHistory struct {
	recommendations, changes []sample
	// standing is whether the last look made a recommendation, which the skipped looks would have repeated.
	standing bool
}

// resume begins a look. The first counts the replicas that it finds as a recommendation.
func (h *scaleHistory) resume(current int32, now time.Time) {
	switch last := len(h.recommendations) - 1; {
	case last < 0:
		h.recommendations = []sample{{current, now}}
	case h.standing:
		h.recommendations[last].at = later(h.recommendations[last].at, now.Add(-autoscalerPeriod))
	}
	h.standing = false
}

// A scaleStep is the size to go to now, and the reasons that it is not what the load calls for.
type scaleStep struct {
	replicas             int32
	stabilization, limit string
	// unfinished is whether time alone will bring another step.
	unfinished bool
}

func (h *scaleHistory) step(spec autoscalingv2.HorizontalPodAutoscalerSpec, current, load int32, now time.Time) scaleStep {
	behaviour := ptr.Deref(spec.Behavior, autoscalingv2.HorizontalPodAutoscalerBehavior{})
	rules := behaviour.ScaleUp
	if load < current {
		rules = behaviour.ScaleDown
	}
	tolerance := defaultTolerance
	if rules != nil && rules.Tolerance != nil {
		tolerance = rules.Tolerance.AsApproximateFloat64()
	}
	if ratio := float64(load) / float64(current); 1-tolerance <= ratio && ratio <= 1+tolerance {
		load = current
	}
	forgotten := func(s sample) bool { return now.Sub(s.at) > longestWindow }
	h.recommendations = append(slices.DeleteFunc(h.recommendations, forgotten), sample{load, now})
	h.changes, h.standing = slices.DeleteFunc(h.changes, forgotten), true

	step := scaleStep{replicas: h.stabilized(spec.Behavior, current, now), stabilization: notStabilized, limit: withinRange}
	if step.unfinished = step.replicas != load; step.unfinished {
		step.stabilization = "ScaleDownStabilized"
		if spec.Behavior != nil && load >= current {
			step.stabilization = "ScaleUpStabilized"
		}
	}
	floor, floorReason := ptr.Deref(spec.MinReplicas, 1), "TooFewReplicas"
	ceiling, ceilingReason := spec.MaxReplicas, "TooManyReplicas"
	lowest, highest := int32(0), max(2*current, 4)
	if spec.Behavior != nil {
		lowest, highest = h.reach(behaviour.ScaleDown, -1, current, now), h.reach(behaviour.ScaleUp, +1, current, now)
	}
	if lowest > floor {
		floor, floorReason = lowest, "ScaleDownLimit"
	}
	if highest < ceiling {
		ceiling, ceilingReason = highest, "ScaleUpLimit"
	}
	switch {
	case step.replicas < floor:
		step.replicas, step.limit = floor, floorReason
	case step.replicas > ceiling:
		step.replicas, step.limit = ceiling, ceilingReason
	}
	// A policy allows more once the last change has left its period.
	step.unfinished = step.unfinished || len(h.changes) > 0 && (step.limit == "ScaleUpLimit" || step.limit == "ScaleDownLimit")
	return step
}

// stabilized goes up no further than the lowest recent recommendation, and down no further than the highest.
func (h *scaleHistory) stabilized(behaviour *autoscalingv2.HorizontalPodAutoscalerBehavior, current int32, now time.Time) int32 {
	upWindow, downWindow := time.Duration(0), defaultDownWindow
	if behaviour != nil {
		upWindow = seconds(ptr.Deref(behaviour.ScaleUp.StabilizationWindowSeconds, 0))
		if window := behaviour.ScaleDown.StabilizationWindowSeconds; window != nil {
			downWindow = seconds(*window)
		}
	}
	lowest := h.recommendations[len(h.recommendations)-1].replicas
	highest := lowest
	for _, s := range h.recommendations {
		if now.Sub(s.at) < upWindow {
			lowest = min(lowest, s.replicas)
		}
		if now.Sub(s.at) < downWindow {
			highest = max(highest, s.replicas)
		}
	}
	if behaviour == nil {
		return highest
	}
	return min(max(current, lowest), highest)
}

// reach is the furthest size that the policies allow now, in the direction of sign.
func (h *scaleHistory) reach(rules *autoscalingv2.HPAScalingRules, sign float64, current int32, now time.Time) int32 {
	if *rules.SelectPolicy == autoscalingv2.DisabledPolicySelect {
		return current
	}
	var moves []float64
	for _, policy := range rules.Policies {
		start := float64(current)
		for _, change := range h.changes {
			if now.Sub(change.at) < seconds(policy.PeriodSeconds) {
				start -= float64(change.replicas)
			}
		}
		end := start + sign*float64(policy.Value)
		if policy.Type == autoscalingv2.PercentScalingPolicy {
			end = start * (1 + sign*float64(policy.Value)/100)
		}
		moves = append(moves, max(0, math.Ceil(sign*(end-float64(current)))))
	}
	move := slices.Max(moves)
	if *rules.SelectPolicy == autoscalingv2.MinChangePolicySelect {
		move = slices.Min(moves)
	}
	return int32(min(max(0, float64(current)+sign*move), math.MaxInt32))
}
