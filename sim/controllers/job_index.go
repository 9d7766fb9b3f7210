package controllers

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/utils/ptr"
)

const completionIndexVariable = "JOB_COMPLETION_INDEX"

func (r *jobRun) indexed() bool {
	return ptr.Deref(r.job.Spec.CompletionMode, "") == batchv1.IndexedCompletion
}

func (r *jobRun) inRange(index int) bool {
	return index >= 0 && index < int(*r.job.Spec.Completions)
}

func (r *jobRun) readIndexes() {
	if r.indexed() {
		limit := int(*r.job.Spec.Completions)
		r.succeededIndexes = parseIndexes(r.job.Status.CompletedIndexes, limit)
		r.abandonedIndexes = parseIndexes(ptr.Deref(r.job.Status.FailedIndexes, ""), limit)
	}
}

func (r *jobRun) writeIndexes() {
	if !r.indexed() {
		return
	}
	succeeded := filter(sets.List(r.succeededIndexes), r.inRange)
	r.job.Status.CompletedIndexes, r.job.Status.Succeeded = formatIndexes(succeeded), int32(len(succeeded))
	if r.job.Spec.BackoffLimitPerIndex != nil {
		r.job.Status.FailedIndexes = ptr.To(formatIndexes(filter(sets.List(r.abandonedIndexes), r.inRange)))
	}
}

// misfits gives the pods of an indexed Job whose index is out of range, or another's.
func (r *jobRun) misfits(active []*corev1.Pod) []*corev1.Pod {
	if !r.indexed() {
		return nil
	}
	taken := sets.New[int]()
	return filter(active, func(pod *corev1.Pod) bool {
		index := indexOf(pod)
		misfit := !r.inRange(index) || taken.Has(index)
		taken.Insert(index)
		return misfit
	})
}

// openIndexes gives the indexes of up to n pods to make now.
func (r *jobRun) openIndexes(holding []*corev1.Pod, n int) []int {
	if !r.indexed() {
		return slices.Repeat([]int{wholeJob}, n)
	}
	taken := r.succeededIndexes.Union(r.abandonedIndexes)
	for _, pod := range holding {
		taken.Insert(indexOf(pod))
	}
	var open []int
	for index := 0; r.inRange(index) && len(open) < n; index++ {
		if !taken.Has(index) {
			open = append(open, index)
		}
	}
	return slices.DeleteFunc(open, r.backingOff)
}

// metSuccessRule gives the position of the first rule of the success policy that is met, or -1.
func (r *jobRun) metSuccessRule() int {
	if r.job.Spec.SuccessPolicy == nil {
		return -1
	}
	return slices.IndexFunc(r.job.Spec.SuccessPolicy.Rules, func(rule batchv1.SuccessPolicyRule) bool {
		met, needed := r.succeededIndexes, 0
		if rule.SucceededIndexes != nil {
			named := parseIndexes(*rule.SucceededIndexes, int(*r.job.Spec.Completions))
			met, needed = met.Intersection(named), len(named)
		}
		return len(met) > 0 && len(met) >= int(ptr.Deref(rule.SucceededCount, int32(needed)))
	})
}

func (r *jobRun) newPod(index int) *corev1.Pod {
	pod := newPod(r.job, &r.job.Spec.Template)
	if !hasFinalizer(pod, jobTrackingFinalizer) {
		pod.Finalizers = append(pod.Finalizers, jobTrackingFinalizer)
	}
	if index == wholeJob {
		return pod
	}
	const key = batchv1.JobCompletionIndexAnnotation
	number := strconv.Itoa(index)
	pod.Spec.Hostname = r.job.Name + "-" + number
	pod.GenerateName = r.job.Name[:min(len(r.job.Name), names.MaxGeneratedNameLength-len(number)-2)] + "-" + number + "-"
	metav1.SetMetaDataLabel(&pod.ObjectMeta, key, number)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, number)
	if failures := r.entry.ledger.streaks[index]; r.job.Spec.BackoffLimitPerIndex != nil {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, batchv1.JobIndexFailureCountAnnotation, strconv.Itoa(failures.counted))
		if failures.ignored > 0 {
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, batchv1.JobIndexIgnoredFailureCountAnnotation, strconv.Itoa(failures.ignored))
		}
	}
	variable := corev1.EnvVar{Name: completionIndexVariable, ValueFrom: &corev1.EnvVarSource{
		FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels['" + key + "']"},
	}}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			if !slices.ContainsFunc(containers[i].Env, func(v corev1.EnvVar) bool { return v.Name == variable.Name }) {
				containers[i].Env = append(containers[i].Env, variable)
			}
		}
	}
	return pod
}

func indexOf(pod *corev1.Pod) int {
	index, err := strconv.Atoi(pod.Annotations[batchv1.JobCompletionIndexAnnotation])
	if err != nil {
		return wholeJob
	}
	return index
}

// parseIndexes reads a list such as "0,2-4", which the server has validated, up to a limit.
func parseIndexes(text string, limit int) sets.Set[int] {
	indexes := sets.New[int]()
	for span := range strings.SplitSeq(text, ",") {
		from, to, isSpan := strings.Cut(span, "-")
		if !isSpan {
			to = from
		}
		first, errFirst := strconv.Atoi(from)
		last, errLast := strconv.Atoi(to)
		for index := first; errFirst == nil && errLast == nil && index <= last && index < limit; index++ {
			indexes.Insert(index)
		}
	}
	return indexes
}

// formatIndexes writes a run of three or more as a span.
func formatIndexes(sorted []int) string {
	var spans []string
	for len(sorted) > 0 {
		run := 1
		for run < len(sorted) && sorted[run] == sorted[0]+run {
			run++
		}
		if run < 3 {
			spans, sorted = append(spans, strconv.Itoa(sorted[0])), sorted[1:]
		} else {
			spans, sorted = append(spans, fmt.Sprintf("%d-%d", sorted[0], sorted[run-1])), sorted[run:]
		}
	}
	return strings.Join(spans, ",")
}
