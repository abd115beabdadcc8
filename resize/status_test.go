package resize_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/resize"
)

// The traces are the states that pods went through on a kubelet of 1.34.3. The answers are model-labelled.
func TestStatusOfRecordedPods(t *testing.T) {
	want := map[string]string{
		"grow":                     "[Done Unobserved InProgress Done]",
		"infeasible-then-feasible": "[Done Unobserved Unobserved Infeasible Unobserved InProgress Done]",
		"deferred-then-admitted":   "[Done Unobserved Unobserved Deferred InProgress Done]",
		"restart-on-memory":        "[Done Unobserved InProgress Done]",
		"fractional-memory":        "[Done Unobserved InProgress InProgress]",
		"limit-below-usage":        "[Done Unobserved InProgress Errored Unobserved Done]",
		"sidecar":                  "[Done Unobserved InProgress Done]",
	}
	text, err := os.ReadFile("testdata/traces.jsonl")
	require.NoError(t, err)
	got := map[string]string{}
	for line := range strings.Lines(string(text)) {
		var trace struct {
			Name   string
			States []*corev1.Pod
		}
		require.NoError(t, json.Unmarshal([]byte(line), &trace))
		var states []resize.State
		for _, pod := range trace.States {
			states = append(states, resize.StatusOf(pod).State)
		}
		got[trace.Name] = fmt.Sprint(states)
	}
	assert.Equal(t, want, got)
}

func TestStatusOfComparesResources(t *testing.T) {
	for name, row := range map[string]struct {
		spec, reported string
		want           resize.State
	}{
		"another spelling":          {"cpu=1/2 memory=1Gi/", "cpu=1000m/2000m memory=1073741824/", resize.Done},
		"the floors":                {"cpu=1m/5m", "cpu=2m/10m", resize.Done},
		"below the floors":          {"cpu=1m/5m", "cpu=1m/5m", resize.Done},
		"above the request's floor": {"cpu=1m/", "cpu=3m/", resize.InProgress},
		"above the limit's floor":   {"cpu=1m/5m", "cpu=1m/11m", resize.InProgress},
		"leaving the request floor": {"cpu=3m/", "cpu=2m/", resize.InProgress},
		"leaving the limit floor":   {"cpu=1m/11m", "cpu=1m/10m", resize.InProgress},
		"the most shares":           {"cpu=300/", "cpu=256/", resize.Done},
		"down from the most shares": {"cpu=200/", "cpu=256/", resize.InProgress},
		"no such cap on a limit":    {"cpu=1/300", "cpu=1/256", resize.InProgress},
		"whole bytes":               {"memory=0.1Gi/0.2Gi", "memory=107374183/214748365", resize.Done},
		"a byte less":               {"memory=1/1001", "memory=1/1000", resize.InProgress},
		"no floor for memory":       {"memory=1/", "memory=2/", resize.InProgress},
		"a request that hangs":      {"cpu=300m/", "cpu=200m/", resize.InProgress},
		"half of a shrink":          {"memory=1Gi/1Gi", "memory=1Gi/2Gi", resize.InProgress},
		"a limit yet to come":       {"cpu=1/2", "cpu=1/", resize.InProgress},
		"a limit nobody asked for":  {"cpu=10m/", "cpu=10m/50m", resize.Done},
		"a limit of zero is none":   {"cpu=0/0 memory=0/0", "cpu=0/1 memory=0/128Mi", resize.Done},
		"zero is not reported":      {"cpu=0/0", "", resize.Done},
		"shares nobody asked for":   {"memory=1Gi/", "cpu=2m/ memory=1Gi/", resize.Done},
		"other resources":           {"cpu=1/ example.com/gpu=1/1", "cpu=1/", resize.Done},
	} {
		t.Run(name, func(t *testing.T) {
			pod := running(template(row.spec))
			pod.Status.ContainerStatuses[0].Resources = ptr.To(resources(row.reported))
			assert.Equal(t, row.want, resize.StatusOf(pod).State)
		})
	}
}

func TestStatusOf(t *testing.T) {
	type status = corev1.PodStatus
	conditions := func(observed int64, list ...corev1.PodCondition) func(*status) {
		return func(s *status) { s.ObservedGeneration, s.Conditions = observed, list }
	}
	ownResources := func(size string) func(*status) {
		return func(s *status) { s.Resources = ptr.To(resources(size)) }
	}
	untrue, unheardOf := resizeCondition(resize.Infeasible, 3), resizeCondition(resize.Infeasible, 3)
	untrue.Status, unheardOf.Reason = corev1.ConditionFalse, "Preempting"
	for name, row := range map[string]struct {
		edit       func(*status) // of a pod at generation 3 that is done
		want       resize.State
		maybeStale bool
	}{
		"as it is":                       {func(*status) {}, resize.Done, false},
		"an unseen generation":           {conditions(2), resize.Unobserved, false},
		"an old Infeasible beside it":    {conditions(2, resizeCondition(resize.Infeasible, 2)), resize.Unobserved, false},
		"an old Infeasible left behind":  {conditions(3, resizeCondition(resize.Infeasible, 2)), resize.Done, false},
		"an old error left behind":       {conditions(3, resizeCondition(resize.Errored, 2)), resize.Done, false},
		"pending beside progress":        {conditions(3, resizeCondition(resize.InProgress, 3), resizeCondition(resize.Deferred, 3)), resize.Deferred, false},
		"pending beside old progress":    {conditions(3, resizeCondition(resize.InProgress, 2), resizeCondition(resize.Infeasible, 3)), resize.Infeasible, false},
		"progress after a revert":        {conditions(3, resizeCondition(resize.InProgress, 3)), resize.InProgress, false},
		"no generations":                 {conditions(0, resizeCondition(resize.Infeasible, 0)), resize.Infeasible, true},
		"a false condition":              {conditions(3, untrue), resize.Done, false},
		"an unknown reason":              {conditions(3, unheardOf), resize.Deferred, false},
		"status.resize Proposed":         {func(s *status) { s.Resize = "Proposed" }, resize.Unobserved, true},
		"status.resize InProgress":       {func(s *status) { s.Resize = "InProgress" }, resize.InProgress, true},
		"status.resize Deferred":         {func(s *status) { s.Resize = "Deferred" }, resize.Deferred, true},
		"status.resize Infeasible":       {func(s *status) { s.Resize = "Infeasible" }, resize.Infeasible, true},
		"no status":                      {func(s *status) { *s = status{} }, resize.Unobserved, false},
		"a container's missing":          {func(s *status) { s.ContainerStatuses = s.ContainerStatuses[:1] }, resize.Unobserved, false},
		"one without resources":          {func(s *status) { s.ContainerStatuses[0].Resources = nil }, resize.Unobserved, false},
		"one that asks for none":         {func(s *status) { s.ContainerStatuses[1].Resources = nil }, resize.Done, false},
		"in another order":               {func(s *status) { c := s.ContainerStatuses; c[0], c[1] = c[1], c[0] }, resize.Done, false},
		"not allocated":                  {func(s *status) { s.ContainerStatuses[0].AllocatedResources = resources(large).Requests }, resize.Unobserved, false},
		"allocation not shown":           {func(s *status) { s.ContainerStatuses[0].AllocatedResources = nil }, resize.Done, false},
		"a sidecar's missing":            {func(s *status) { s.InitContainerStatuses = s.InitContainerStatuses[:1] }, resize.Unobserved, false},
		"a sidecar lags":                 {func(s *status) { s.InitContainerStatuses[1].Resources = ptr.To(resources(large)) }, resize.InProgress, false},
		"an init container is over":      {func(s *status) { s.InitContainerStatuses[0].Resources = nil }, resize.Done, false},
		"an old kubelet omits the pod's": {func(s *status) { s.Resources = nil }, resize.Done, false},
		"the pod's limit lags":           {ownResources("cpu=1/3"), resize.InProgress, false},
		"the pod's request is too low":   {ownResources("cpu=900m/2"), resize.InProgress, false},
		"the pod's request is too high":  {ownResources("cpu=1100m/2"), resize.InProgress, false},
		"the pod's weight is coarse":     {ownResources("cpu=980m/2"), resize.Done, false},
		"the pod's own with overhead":    {ownResources("cpu=1250m/2250m"), resize.Done, false},
		"the pod's own not allocated":    {func(s *status) { s.AllocatedResources = resources("cpu=990m").Requests }, resize.InProgress, false},
		"finished":                       {func(s *status) { s.Phase = corev1.PodSucceeded }, resize.Unobserved, false},
	} {
		t.Run(name, func(t *testing.T) {
			pod := running(template(small, second(""), initContainer(small), sidecar(small), podLevel("cpu=1/2")))
			pod.Generation, pod.Spec.Overhead = 3, resources("cpu=250m").Requests
			actuate(pod)
			row.edit(&pod.Status)
			got := resize.StatusOf(pod)
			assert.Equal(t, row.want, got.State, got.Message)
			assert.Equal(t, row.maybeStale, got.MaybeStale)
			assert.NotEmpty(t, got.Reason)
			assert.Regexp(t, `^[A-Z].*\.$`, got.Message)
		})
	}
}

func TestStatusOfPassesOnTheCondition(t *testing.T) {
	pod := running(template(small))
	pod.Status.Conditions = []corev1.PodCondition{resizeCondition(resize.Deferred, 1)}
	pod.Status.Conditions[0].Message = "Node didn't have enough resource: cpu"
	assert.Equal(t, resize.Status{
		State: resize.Deferred, Reason: resize.ReasonDeferred, Since: noon,
		Message: "The node has no room for the resize now: Node didn't have enough resource: cpu.",
	}, resize.StatusOf(pod))
}

func TestStatusOfNoPodToSpeakOf(t *testing.T) {
	terminating := running(template(small))
	terminating.DeletionTimestamp = &metav1.Time{Time: noon}
	for want, pod := range map[resize.Reason]*corev1.Pod{resize.ReasonPodGone: nil, resize.ReasonUnobserved: {}, resize.ReasonPodTerminating: terminating} {
		got := resize.StatusOf(pod)
		assert.Equal(t, resize.Unobserved, got.State)
		assert.Equal(t, want, got.Reason)
	}
}

func TestStatusOfReadsThePodsCgroup(t *testing.T) {
	for name, row := range map[string]struct {
		spec, reported, overhead string
		want                     resize.State
	}{
		"pages of 4Ki":             {"memory=/1G", "memory=/999997440", "", resize.Done},
		"pages of 64Ki":            {"memory=/1G", "memory=/999948288", "", resize.Done},
		"a fraction of a byte":     {"memory=/0.1Gi", "memory=/107372544", "", resize.Done},
		"pages after the overhead": {"memory=/900M", "memory=/999997440", "memory=100M", resize.Done},
		"a whole page less":        {"memory=/1Gi", "memory=/1048572Ki", "", resize.InProgress},
		"a page more":              {"memory=/1G", "memory=/1000001536", "", resize.InProgress},
		"systemd rounds up":        {"cpu=/125m", "cpu=/130m", "", resize.Done},
		"after the overhead":       {"cpu=/125m", "cpu=/160m", "cpu=33m", resize.Done},
		"but never down":           {"cpu=/125m", "cpu=/120m", "", resize.InProgress},
		"nor a whole step":         {"cpu=/120m", "cpu=/130m", "", resize.InProgress},
		"the most a weight loses":  {"cpu=950m/", "cpu=923m/", "", resize.Done},
		"more than that":           {"cpu=950m/", "cpu=922m/", "", resize.InProgress},
	} {
		t.Run(name, func(t *testing.T) {
			pod := running(template("", podLevel(row.spec)))
			pod.Generation, pod.Spec.Overhead = 2, resources(row.overhead).Requests
			actuate(pod)
			pod.Status.Resources = ptr.To(resources(row.reported))
			assert.Equal(t, row.want, resize.StatusOf(pod).State)
		})
	}

	t.Run("nothing is reported at all", func(t *testing.T) {
		pod := running(template("", podLevel("cpu=1/2")))
		pod.Status.Resources, pod.Status.ContainerStatuses[0].Resources = nil, nil
		assert.Equal(t, resize.Unobserved, resize.StatusOf(pod).State)
	})
}

func TestStatusOfAKubeletWithoutCPUQuota(t *testing.T) {
	reports := func(size string) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.Status.ContainerStatuses[0].Resources = ptr.To(resources(size)) }
	}
	for name, row := range map[string]struct {
		edit func(*corev1.Pod) // of a pod whose status has kept the old cpu limit
		want resize.State
	}{
		"the kubelet is through":      {func(*corev1.Pod) {}, resize.Done},
		"the pod's own is old too":    {func(p *corev1.Pod) { p.Status.Resources = ptr.To(resources("cpu=1/3")) }, resize.Done},
		"it names no generation":      {func(p *corev1.Pod) { p.Status.ObservedGeneration = 0 }, resize.InProgress},
		"the request is old too":      {reports("cpu=500m/1 memory=1Gi/2Gi"), resize.InProgress},
		"the memory limit is old too": {reports("cpu=1/1 memory=1Gi/1Gi"), resize.InProgress},
		"an added limit does show":    {reports("cpu=1/ memory=1Gi/2Gi"), resize.InProgress},
		"an earlier resize goes on": {func(p *corev1.Pod) {
			p.Status.Conditions = []corev1.PodCondition{resizeCondition(resize.InProgress, 2)}
		}, resize.InProgress},
		"a restart will bring the new one": {func(p *corev1.Pod) {
			p.Spec.Containers[0].ResizePolicy = template("", restartOn("cpu")).Spec.Containers[0].ResizePolicy
		}, resize.InProgress},
	} {
		t.Run(name, func(t *testing.T) {
			pod := running(template("cpu=1/2 memory=1Gi/2Gi", podLevel("cpu=1/4")))
			pod.Generation = 3
			actuate(pod)
			reports("cpu=1/1 memory=1Gi/2Gi")(pod)
			row.edit(pod)
			assert.Equal(t, row.want, resize.StatusOf(pod).State)
		})
	}
}
