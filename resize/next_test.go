package resize_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/marker"
	"github.com/reconcilekit/reconcilekit/resize"
)

// world is a pod at revision "a", and an operator that wants it at "b" and remembers nothing between steps.
type world struct {
	t         *testing.T
	pod       *corev1.Pod
	templates map[string]*corev1.PodTemplateSpec
	target    string
	policy    resize.Policy
	now       time.Time
}

func newWorld(t *testing.T, a, b *corev1.PodTemplateSpec) *world {
	return &world{
		t: t, pod: running(a), templates: map[string]*corev1.PodTemplateSpec{"a": a, "b": b}, target: "b",
		policy: resize.Policy{Features: featuresOf(t, "1.34")}, now: noon,
	}
}

func (w *world) request() resize.Request {
	return resize.Request{
		Pod: w.pod, From: w.templates[w.pod.Labels[revisionLabel]], To: w.templates[w.target], Revision: w.target,
		Policy: w.policy, Now: w.now,
	}
}

// take sends the step for r, if there is anything to send.
func (w *world) take(r resize.Request) resize.Step {
	w.t.Helper()
	step, err := resize.Next(r)
	require.NoError(w.t, err)
	require.NotEmpty(w.t, step.Reason)
	require.Regexp(w.t, `^[A-Z].*\.$`, step.Message)
	require.Equal(w.t, step.Action == resize.Wait || step.Action == resize.Blocked, step.RequeueAfter > 0)
	if step.Patch != nil {
		require.Contains(w.t, string(step.Patch), fmt.Sprintf(`"uid":"uid-1","resourceVersion":%q`, w.pod.ResourceVersion))
		w.pod, err = patchPod(w.pod, step)
		require.NoError(w.t, err)
	}
	return step
}

// expect takes one step for each word, which is an action and optionally its reason, as in "Wait/Deferred".
func (w *world) expect(words string) (last resize.Step) {
	w.t.Helper()
	for word := range strings.FieldsSeq(words) {
		last = w.take(w.request())
		w.is(word, last)
	}
	return last
}

func (w *world) is(word string, step resize.Step) {
	w.t.Helper()
	got := step.Action.String()
	if strings.Contains(word, "/") {
		got += "/" + string(step.Reason)
	}
	require.Equal(w.t, word, got, step.Message)
}

// fail answers the next step with err, and takes the step after it.
func (w *world) fail(err error) resize.Step {
	r := w.request()
	step, invalid := resize.Next(r)
	require.NoError(w.t, invalid)
	return w.take(r.After(step, &corev1.Pod{}, err))
}

// kubelet reports a state for the pod's current spec.
func (w *world) kubelet(state resize.State) {
	if state == resize.Done {
		actuate(w.pod)
		return
	}
	w.pod.Status.ObservedGeneration = w.pod.Generation
	w.pod.Status.Conditions = []corev1.PodCondition{resizeCondition(state, w.pod.Generation)}
}

// oldKubelet reports a state without generations, as on 1.33.
func (w *world) oldKubelet(state resize.State) {
	w.pod.Status.ObservedGeneration, w.pod.Status.Conditions = 0, []corev1.PodCondition{resizeCondition(state, 0)}
}

func (w *world) pass(span time.Duration) { w.now = w.now.Add(span) }

func (w *world) marker() *marker.Marker {
	m, err := marker.Read(w.pod.Annotations)
	require.NoError(w.t, err)
	return m
}

// completes lets the kubelet succeed, and expects the pod to end at the target with these resources.
func (w *world) completes(size string) {
	w.t.Helper()
	w.kubelet(resize.Done)
	w.expect("StampDone Finish")
	w.settled(size)
}

func (w *world) settled(size string) {
	w.t.Helper()
	w.expect("Nothing/UpToDate")
	require.Equal(w.t, size, spellPod(w.pod))
	require.Nil(w.t, w.marker())
}

func runScenarios(t *testing.T, scenarios map[string]func(*world)) {
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) { scenario(newWorld(t, template(small), template(large))) })
	}
}

// with starts anew from other templates.
func (w *world) with(a, b *corev1.PodTemplateSpec) { *w = *newWorld(w.t, a, b) }

func TestNext(t *testing.T) {
	runScenarios(t, map[string]func(*world){
		"the whole protocol": func(w *world) {
			w.policy.Soak = time.Minute
			w.expect("Mark/ResourcesOnly Resize/ResourcesOnly Wait/Unobserved")
			w.kubelet(resize.InProgress)
			w.expect("Wait/InProgress")
			w.pass(time.Hour)
			w.kubelet(resize.Done)
			w.expect("StampDone/Done")
			m := w.marker()
			assert.Equal(w.t, []any{"a", "b", noon, w.now}, []any{m.From, m.To, m.Began, m.Done})
			w.pass(59 * time.Second)
			assert.Equal(w.t, time.Second, w.expect("Wait/Soaking").RequeueAfter)
			assert.Equal(w.t, "a", w.pod.Labels[revisionLabel])
			w.pass(time.Second)
			w.expect("Finish/Done")
			w.settled(large)
		},
		"a clock that runs behind does not lengthen a wait": func(w *world) {
			w.policy.Soak = time.Minute
			w.expect("Mark Resize")
			w.kubelet(resize.Done)
			w.expect("StampDone")
			w.pass(-time.Hour)
			assert.Equal(w.t, time.Minute, w.expect("Wait/Soaking").RequeueAfter)
		},
		"sidecars and pod-level resources are sent": func(w *world) {
			w.with(template(small, second(small), sidecar(small), podLevel("cpu=1/2 memory=1Gi/")), template(small, second(large), sidecar(large), podLevel("cpu=2/3 memory=1Gi/")))
			w.policy.Features = featuresOf(w.t, "1.36")
			w.expect("Mark Resize")
			w.completes(large + "; " + small + "; " + large + "; cpu=2/3 memory=1Gi/")
		},
		"a restart is announced, and waited for": func(w *world) {
			w.with(template(small, restartOn("memory")), template(large, restartOn("memory")))
			assert.Equal(w.t, []string{"app"}, w.expect("Mark").Restarts)
			assert.Equal(w.t, []string{"app"}, w.expect("Resize").Restarts)
			w.kubelet(resize.Done)
			for _, state := range []corev1.ContainerState{{Terminated: &corev1.ContainerStateTerminated{}}, {Waiting: &corev1.ContainerStateWaiting{}}} {
				w.pod.Status.ContainerStatuses[0].State = state
				w.expect("Wait/NotRunning")
			}
			w.completes(large)
		},
		"so is a sidecar, which always restarts, but not an init container": func(w *world) {
			w.with(template(small, initContainer(small), sidecar(small)), template(large, initContainer(small), sidecar(small)))
			ended := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}
			w.expect("Mark Resize")
			w.kubelet(resize.Done)
			w.pod.Spec.RestartPolicy, w.pod.Status.InitContainerStatuses[1].State = corev1.RestartPolicyNever, ended
			w.expect("Wait/NotRunning")
			w.kubelet(resize.Done)
			w.pod.Spec.RestartPolicy, w.pod.Status.InitContainerStatuses[0].State = corev1.RestartPolicyAlways, ended
			w.expect("StampDone")
		},
		"a container that has ended for good is not": func(w *world) {
			w.pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
			w.expect("Mark Resize")
			w.kubelet(resize.Done)
			w.pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}
			w.expect("StampDone")
		},
		"a kubelet of 1.33 without cpu quota gets some time, and costs no pod": func(w *world) {
			w.policy.StuckTimeout = time.Second
			w.expect("Mark Resize")
			w.kubelet(resize.Done)
			w.pod.Status.ObservedGeneration = 0
			w.pod.Status.ContainerStatuses[0].Resources.Limits["cpu"] = resources(small).Limits["cpu"]
			w.expect("Mark/InProgress")
			w.pass(29 * time.Second)
			w.expect("Wait/InProgress")
			w.pass(time.Second)
			w.expect("StampDone Finish")
		},
		"that time is not for a kubelet at work, nor counted while deferred": func(w *world) {
			w.policy.DeferredTimeout = 2 * time.Hour
			w.expect("Mark Resize")
			w.kubelet(resize.Done)
			w.pod.Status.ContainerStatuses[0].Resources.Limits["cpu"] = resources(small).Limits["cpu"]
			w.oldKubelet(resize.InProgress)
			w.expect("Wait/InProgress")
			w.oldKubelet(resize.Deferred)
			w.expect("Mark/Deferred")
			w.pass(time.Hour)
			w.pod.Status.Conditions = nil
			w.expect("Mark/InProgress Wait/InProgress")
		},
		"a restarted container whose limit is below the floor of a short quota period": func(w *world) {
			w.with(template("cpu=50m/500m", restartOn("cpu")), template("cpu=50m/150m", restartOn("cpu")))
			w.policy.StuckTimeout = time.Second
			w.expect("Mark Resize")
			w.kubelet(resize.Done)
			w.pod.Status.ContainerStatuses[0].Resources.Limits = resources("cpu=/200m").Limits
			w.expect("Mark/InProgress")
			w.pass(29 * time.Second)
			w.expect("Wait/InProgress")
			w.pass(time.Second)
			w.expect("StampDone Finish")
		},
		"a kubelet of 1.33 may yet restart that container": func(w *world) {
			w.with(template("cpu=50m/500m", restartOn("cpu")), template("cpu=50m/150m", restartOn("cpu")))
			w.expect("Mark Resize")
			w.pod.Status.ObservedGeneration = 0
			w.expect("Wait/InProgress")
			w.pass(time.Hour)
			w.expect("Wait/InProgress")
		},
		"without cpu quota, only the pod has a limit": func(w *world) {
			w.with(template("cpu=1/", podLevel("cpu=1/2")), template("cpu=1/", podLevel("cpu=1/4")))
			w.policy.Features = featuresOf(w.t, "1.36")
			w.expect("Mark Resize")
			w.kubelet(resize.Done)
			w.pod.Status.Resources.Limits = resources("cpu=/2").Limits
			w.expect("Mark/InProgress")
			w.pass(30 * time.Second)
			w.expect("StampDone Finish")
		},
		"a derived pod limit goes along, and comes back with a revert": func(w *world) {
			w.with(template("memory=1Gi/1Gi", podLevel("memory=1Gi/")), template("memory=1Gi/2Gi", podLevel("memory=1Gi/")))
			w.pod, w.policy.Features = running(template("memory=1Gi/1Gi", podLevel("memory=1Gi/1Gi"))), featuresOf(w.t, "1.37")
			w.expect("Mark Resize Wait")
			assert.Equal(w.t, "memory=1Gi/2Gi; memory=1Gi/2Gi", spellPod(w.pod))
			w.target = "a"
			w.expect("Mark Resize")
			w.completes("memory=1Gi/1Gi; memory=1Gi/1Gi")
		},
		"labels and annotations go with the last patch": func(w *world) {
			w.with(template(small, label("old", "x"), annotation("a.io/note", "1")), template(large, label("new", `"x"`), annotation("a.io/note", "2")))
			w.policy.PatchLabels, w.policy.PatchAnnotations = []string{"*"}, []string{"a.io/*"}
			w.pod.Labels["foreign"] = "x"
			w.expect("Mark Resize")
			assert.Equal(w.t, "1", w.pod.Annotations["a.io/note"])
			w.completes(large)
			assert.Equal(w.t, map[string]string{revisionLabel: "b", "new": `"x"`, "foreign": "x"}, w.pod.Labels)
			assert.Equal(w.t, map[string]string{"a.io/note": "2"}, w.pod.Annotations)
		},
		"alone they are one patch, whatever an autoscaler is doing": func(w *world) {
			w.with(template(small), template(small, label("new", "x")))
			w.policy.PatchLabels = []string{"new"}
			w.kubelet(resize.Infeasible)
			w.expect("Finish/MetadataOnly")
			w.settled(small)
		},
		"another revision label": func(w *world) {
			w.policy.RevisionLabel, w.pod.Labels["a.io/revision"] = "a.io/revision", "a"
			w.expect("Mark Resize")
			w.completes(large)
			assert.Equal(w.t, map[string]string{revisionLabel: "a", "a.io/revision": "b"}, w.pod.Labels)
		},
		"a pod that has the resources is relabelled": func(w *world) {
			w.pod = running(template(large))
			w.expect("Finish/UpToDate")
		},
		"but not before the kubelet has applied them": func(w *world) {
			w.pod = running(template(large))
			w.kubelet(resize.Deferred)
			w.expect("Mark Wait/Deferred")
			w.completes(large)
		},
		"a pod stuck on a fraction of a byte is healed": func(w *world) {
			w.with(template("memory=1Gi/"), template("memory=0.1Gi/"))
			w.pod = running(w.templates["b"])
			w.kubelet(resize.InProgress)
			w.expect("Mark Resize")
			w.completes("memory=107374183/")
		},
		"an up-to-date pod is left to its autoscaler": func(w *world) {
			w.pod, w.target = running(template(large)), "a"
			w.settled(large)
		},
		"and so is one that soaks": func(w *world) {
			w.expect("Mark Resize")
			w.kubelet(resize.Done)
			w.expect("StampDone")
			w.pod.Spec.Containers[0].Resources = resources("cpu=1/1")
			w.expect("Finish")
		},
		"a limit that admission adds on the way is kept, also by a revert": func(w *world) {
			w.with(template("cpu=1/"), template("cpu=2/"))
			w.expect("Mark Resize")
			w.pod.Spec.Containers[0].Resources = resources("cpu=2/4")
			w.pass(time.Second)
			w.expect("Mark Wait")
			assert.Equal(w.t, noon, w.marker().Began)
			w.target = "a"
			w.expect("Mark Resize")
			w.completes("cpu=1/4")
		},
		"a terminating pod": func(w *world) {
			w.pod.DeletionTimestamp = &metav1.Time{Time: noon}
			w.expect("Nothing/PodTerminating")
		},
	})
}

func TestNextFollowsTheTemplate(t *testing.T) {
	runScenarios(t, map[string]func(*world){
		"a revert before the resize": func(w *world) {
			w.expect("Mark")
			w.target = "a"
			w.expect("Finish")
			w.settled(small)
		},
		"the same on a pod that no kubelet has reported on": func(w *world) {
			w.pod.Status = corev1.PodStatus{}
			w.expect("Mark")
			w.target = "a"
			w.expect("Finish")
		},
		"a revert after it": func(w *world) {
			w.expect("Mark Resize")
			w.kubelet(resize.Done)
			w.expect("StampDone")
			w.target, w.policy.Soak = "a", time.Minute
			w.pass(time.Hour)
			w.expect("Mark Resize Wait/Unobserved")
			assert.Equal(w.t, w.now, w.marker().Began)
			w.kubelet(resize.Done)
			w.expect("StampDone Wait/Soaking")
			assert.Equal(w.t, small, spellPod(w.pod))
		},
		"a revert needs no second template": func(w *world) {
			w.expect("Mark Resize")
			w.target = "a"
			r := w.request()
			r.From = nil
			w.is("Mark", w.take(r))
		},
		"a revert keeps what a LimitRange gave": func(w *world) {
			w.with(template(""), template("cpu=150m/"))
			w.pod = running(template(small))
			w.expect("Mark Resize")
			w.target = "a"
			w.expect("Mark Resize")
			w.completes(small)
		},
		"a revert that would remove a limit": func(w *world) {
			w.with(template("cpu=1/"), template("cpu=1/2"))
			w.expect("Mark Resize")
			w.target = "a"
			w.expect("NeedsRecreate/ResourceRemoved")
		},
		"a revert that 1.33 cannot make": func(w *world) {
			w.policy.Features = featuresOf(w.t, "1.33")
			w.expect("Mark Resize")
			w.target = "a"
			w.expect("NeedsRecreate/MemoryLimitLowered")
		},
		"an old Infeasible does not condemn the next target": func(w *world) {
			w.expect("Mark Resize")
			w.kubelet(resize.Infeasible)
			w.expect("NeedsRecreate/Infeasible")
			w.templates["c"], w.target = template("cpu=150m/200m memory=64Mi/128Mi"), "c"
			w.expect("Mark Resize Wait/Unobserved")
			w.completes("cpu=150m/200m memory=64Mi/128Mi")
		},
		"a target that was never sent hides no earlier one": func(w *world) {
			w.with(template("cpu=1/ memory=1Gi/"), template("cpu=2/ memory=1Gi/"))
			w.templates["c"], w.templates["d"] = template("cpu=1/ memory=2Gi/"), template("cpu=1/ memory=3Gi/")
			w.expect("Mark Resize")
			w.target = "c"
			w.expect("Mark")
			w.target = "d"
			w.expect("Mark Resize")
			w.completes("cpu=1/ memory=3Gi/")
		},
		"a variable that a restart has renewed goes stale on the way back": func(w *world) {
			edits := []edit{restartOn("memory"), envOf("", "requests.cpu", "1m")}
			w.with(template("cpu=1/ memory=1Gi/", edits...), template("cpu=2/ memory=2Gi/", edits...))
			w.expect("Mark Resize")
			w.templates["c"], w.target = template("cpu=1/ memory=2Gi/", edits...), "c"
			w.expect("NeedsRecreate/StaleEnv")
		},
		"another revision with the same resources soaks too": func(w *world) {
			w.expect("Mark Resize")
			w.kubelet(resize.Done)
			w.templates["c"], w.target = template(large), "c"
			w.expect("Mark")
			w.completes(large)
		},
		"a variable with the revision is right again after a revert": func(w *world) {
			revision := envOfField("metadata.labels['" + revisionLabel + "']")
			w.with(template(small, revision), template(large, revision))
			w.policy.AllowStaleEnv = true
			w.expect("Mark Resize")
			w.target, w.policy.AllowStaleEnv = "a", false
			w.expect("Mark Resize")
		},
		"a new image midway": func(w *world) {
			w.expect("Mark Resize")
			w.templates["c"], w.target = template(large, newImage), "c"
			w.expect("NeedsRecreate/SpecChanged")
		},
		"a revision that is lost": func(w *world) {
			r := w.request()
			r.From, r.FromLost = nil, true
			w.is("NeedsRecreate/UnknownRevision", w.take(r))
		},
		"a template that is given is not lost": func(w *world) {
			r := w.request()
			r.FromLost = true
			w.is("Mark", w.take(r))
		},
	})
}

func TestNextKeepsToThePolicy(t *testing.T) {
	runScenarios(t, map[string]func(*world){
		"by default it waits without end, and without writes": func(w *world) {
			w.expect("Mark Resize")
			for _, state := range []resize.State{resize.Deferred, resize.InProgress, resize.Errored} {
				w.kubelet(state)
				w.pass(1000 * time.Hour)
				w.expect("Wait/" + state.String())
			}
		},
		"a timeout runs from the resize, not from the marker or the condition": func(w *world) {
			w.policy.DeferredTimeout = 5 * time.Minute
			w.kubelet(resize.Deferred)
			w.expect("Mark")
			w.pass(time.Hour)
			w.expect("Resize")
			w.kubelet(resize.Deferred)
			w.expect("Mark/Deferred")
			w.pass(5*time.Minute - time.Second)
			assert.Equal(w.t, time.Second, w.expect("Wait/Deferred").RequeueAfter)
			w.pass(time.Second)
			w.expect("NeedsRecreate/TimedOut")
			w.completes(large)
		},
		"time spent deferred is not time stuck": func(w *world) {
			w.policy.StuckTimeout = time.Hour
			w.expect("Mark Resize Mark/Unobserved")
			w.kubelet(resize.Deferred)
			w.expect("Mark/Deferred")
			w.pass(2 * time.Hour)
			w.expect("Wait/Deferred")
			w.kubelet(resize.InProgress)
			w.expect("Mark/InProgress Wait/InProgress")
			w.pass(time.Hour)
			w.kubelet(resize.Errored)
			w.expect("NeedsRecreate/TimedOut")
		},
		"a container that crashes with its new resources is stuck": func(w *world) {
			w.policy.StuckTimeout = time.Hour
			w.expect("Mark Resize")
			w.kubelet(resize.Done)
			state := &w.pod.Status.ContainerStatuses[0].State
			*state = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
			w.expect("Mark/NotRunning")
			w.pass(time.Hour - time.Second)
			assert.Equal(w.t, time.Second, w.expect("Wait/NotRunning").RequeueAfter)
			w.pass(time.Second)
			w.expect("NeedsRecreate/TimedOut")
			w.policy.NeverRecreate = true
			w.expect("Blocked/TimedOut")
			w.completes(large)
		},
		"the clock starts anew when someone has undone the resize": func(w *world) {
			w.policy.StuckTimeout = time.Hour
			w.expect("Mark Resize Mark")
			w.pod.Spec.Containers[0].Resources = resources(small)
			w.pass(2 * time.Hour)
			w.expect("Mark Resize Mark Wait")
		},
		"a condition without a generation gets its grace": func(w *world) {
			w.oldKubelet(resize.Infeasible)
			w.expect("Mark")
			w.pass(time.Hour)
			w.expect("Resize Mark")
			w.pass(29 * time.Second)
			w.expect("Wait/Infeasible")
			w.pass(time.Second)
			w.expect("NeedsRecreate/Infeasible")
		},
		"and so does an Infeasible that outlasts another change to the spec": func(w *world) {
			w.expect("Mark Resize")
			w.kubelet(resize.Infeasible)
			w.pod.Generation++
			w.expect("Wait/Unobserved")
			w.pod.Status.ObservedGeneration++
			w.expect("Mark Wait/Infeasible")
			w.pass(30 * time.Second)
			w.expect("NeedsRecreate/Infeasible")

			outlasting := w.pod.Status.Conditions
			w.pod.Status.Conditions = append(w.pod.Status.Conditions, resizeCondition(resize.InProgress, w.pod.Generation))
			w.expect("Wait/InProgress")
			w.kubelet(resize.Done)
			w.pod.Status.Conditions = outlasting
			w.expect("StampDone")
		},
		"also before a shorter timeout": func(w *world) {
			w.policy.DeferredTimeout, w.policy.ConditionGrace = time.Second, time.Minute
			w.oldKubelet(resize.Deferred)
			w.expect("Mark Resize Mark")
			w.pass(59 * time.Second)
			w.expect("Wait/Deferred")
		},
		"never recreate": func(w *world) {
			w.policy.NeverRecreate = true
			w.expect("Mark Resize")
			w.kubelet(resize.Infeasible)
			w.expect("Blocked/Infeasible")
			w.templates["b"] = template(large, newImage)
			w.expect("Blocked/SpecChanged")
		},
		"turned off": func(w *world) {
			w.policy.Disabled = true
			w.expect("NeedsRecreate/Disabled")
			w.templates["b"] = template(small)
			w.expect("NeedsRecreate/Disabled")
			w.target = "a"
			w.settled(small)
		},
		"turned off before the resize": func(w *world) {
			w.expect("Mark")
			w.policy.Disabled = true
			w.expect("NeedsRecreate/Disabled")
		},
		"turned off after it": func(w *world) {
			w.expect("Mark Resize")
			w.policy.Disabled = true
			w.completes(large)
		},
	})
}

func TestNextAfterAnError(t *testing.T) {
	for name, row := range map[string]struct {
		err  error
		want string
		wait time.Duration
	}{
		"unsupported": {errNoSubresource, "NeedsRecreate/Unsupported", 0},
		"infeasible":  {errNodeCapacity, "NeedsRecreate/Infeasible", 0},
		"ineligible":  {errQOS, "NeedsRecreate/Ineligible", 0},
		"gone":        {errGone, "Nothing/PodGone", 0},
		"conflict":    {errConflict, "Wait/Conflict", time.Second},
		"RBAC":        {errNoRule, "Blocked/NotAuthorized", time.Minute},
		"quota":       {errQuota, "Blocked/QuotaExceeded", time.Minute},
		"unknown":     {errors.New("EOF"), "Wait/Transient", 5 * time.Second},
		"throttled":   {apierrors.NewTooManyRequests("later", 20), "Wait/Transient", 20 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			w, final := newWorld(t, template(small), template(large)), strings.HasPrefix(row.want, "NeedsRecreate")
			onMark := w.fail(row.err)
			if final {
				w.is("Wait/Transient", onMark)
			} else {
				w.is(row.want, onMark)
			}

			w.expect("Mark")
			step := w.fail(row.err)
			w.is(row.want, step)
			assert.Equal(t, row.wait, step.RequeueAfter)
			if final {
				assert.Nil(t, w.expect(row.want).Patch, "the finding is kept on the pod")
			} else {
				w.expect("Resize")
			}
		})
	}
	runScenarios(t, map[string]func(*world){
		"a refusal ends with a revert": func(w *world) {
			w.expect("Mark")
			w.fail(errNoSubresource)
			w.target = "a"
			w.expect("Finish")
			w.settled(small)
		},
		"and says nothing of another target": func(w *world) {
			w.expect("Mark")
			w.fail(errNodeCapacity)
			w.templates["c"], w.target = template("cpu=150m/200m memory=64Mi/128Mi"), "c"
			w.expect("Mark Resize")
		},
		"it is tried again where recreating is forbidden": func(w *world) {
			w.expect("Mark")
			w.fail(errNodeCapacity)
			w.policy.NeverRecreate = true
			blocked := w.fail(errNodeCapacity)
			w.is("Blocked/Infeasible", blocked)
			assert.Nil(w.t, blocked.Patch)
			w.expect("Resize")
			w.kubelet(resize.Done)
			w.expect("StampDone")
			assert.Nil(w.t, w.marker().Refused)
		},
		"a refused relabelling deletes nothing": func(w *world) {
			w.expect("Mark Resize")
			w.kubelet(resize.Done)
			w.expect("StampDone")
			w.is("Wait/Transient", w.fail(errNoSubresource))
		},
		"nor does a refusal for a pod without a marker": func(w *world) {
			w.is("Wait/Transient", w.take(w.request().After(resize.Step{Action: resize.Resize}, nil, errQOS)))
		},
		"a resize that does not stick is not sent in a loop": func(w *world) {
			w.expect("Mark")
			w.is("Blocked/Rewritten", w.take(w.request().After(resize.Step{Action: resize.Resize}, w.pod, nil)))
		},
	})
}

func TestNextDeletesNothingForABrokenMarker(t *testing.T) {
	for name, text := range map[string]string{
		"damaged":               `{"version":1`,
		"from a newer release":  `{"version":2}`,
		"from another revision": `{"version":1,"from":"z","to":"b","began":"2030-01-01T12:00:00Z"}`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, template(small, annotation(marker.Annotation, text)), template(large, newImage))
			assert.Nil(t, w.expect("Blocked/MarkerBroken").Patch)
			w.target = "a"
			w.expect("Blocked/MarkerBroken")
		})
	}
}

func TestNextRefusesBadInput(t *testing.T) {
	for name, row := range map[string]struct {
		edit func(*resize.Request)
		path string
	}{
		"no pod":                      {func(r *resize.Request) { r.Pod = nil }, "Pod"},
		"nothing to guard a patch":    {func(r *resize.Request) { r.Pod.UID, r.Pod.ResourceVersion = "", "" }, "Pod.metadata.uid"},
		"no template":                 {func(r *resize.Request) { r.To = nil }, "To"},
		"a forgotten From":            {func(r *resize.Request) { r.From = nil }, "From"},
		"no revision":                 {func(r *resize.Request) { r.Revision = "" }, "Revision"},
		"a revision that is no label": {func(r *resize.Request) { r.Revision = "a b" }, "Revision"},
		"no time":                     {func(r *resize.Request) { r.Now = time.Time{} }, "Now"},
		"a bad policy":                {func(r *resize.Request) { r.Policy.Soak = -1 }, "policy.Soak"},
		"a misspelt label":            {func(r *resize.Request) { r.Policy.RevisionLabel = "rev" }, `Pod.metadata.labels["rev"]`},
		"a request above its limit":   {func(r *resize.Request) { r.To = template("cpu=2/1") }, "to.spec.containers[name=app].resources.requests.cpu"},
		"also from a lost revision":   {func(r *resize.Request) { r.From, r.FromLost, r.To = nil, true, template("cpu=2/1") }, "to.spec.containers[name=app].resources.requests.cpu"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newWorld(t, template(small), template(large)).request()
			row.edit(&r)
			step, err := resize.Next(r)
			requireFieldError(t, err, row.path)
			assert.Zero(t, step)
		})
	}
	r := newWorld(t, template(small), template(large)).request()
	r.Now = noon.AddDate(10000, 0, 0)
	_, err := resize.Next(r)
	require.ErrorContains(t, err, "cannot mark the pod")
}

func TestOneGuardIsEnough(t *testing.T) {
	for guard, edit := range map[string]func(*corev1.Pod){
		`"uid":"uid-1"`:         func(p *corev1.Pod) { p.ResourceVersion = "" },
		`"resourceVersion":"1"`: func(p *corev1.Pod) { p.UID = "" },
	} {
		r := newWorld(t, template(small), template(large)).request()
		edit(r.Pod)
		step, err := resize.Next(r)
		require.NoError(t, err)
		assert.Contains(t, string(step.Patch), guard)
	}
}

// Between any two writes the template may change, the kubelet may move, and a write from a stale pod may arrive.
func TestNextConvergesFromAnyInterleaving(t *testing.T) {
	sizes := map[string]string{"a": small, "b": large, "c": "cpu=100m/200m memory=96Mi/128Mi", "d": "cpu=300m/500m memory=64Mi/128Mi"}
	const injected = "cpu=1/ memory=1Gi/; "
	for seed := range uint64(120) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newWorld(t, template(small), template(large))
		w.templates["c"], w.templates["d"] = template(sizes["c"]), template(sizes["d"])
		w.pod = running(template(small, sidecar("cpu=1/ memory=1Gi/")))
		w.policy.Soak, w.policy.StuckTimeout = time.Second, time.Hour
		var late resize.Step
		step := func() resize.Action {
			step := w.take(w.request())
			require.NotContains(t, []resize.Action{resize.NeedsRecreate, resize.Blocked}, step.Action, "seed %d: %s", seed, step.Message)
			if w.marker() == nil {
				require.Equal(t, injected+sizes[w.pod.Labels[revisionLabel]], spellPod(w.pod), "seed %d: label and resources disagree", seed)
				require.Equal(t, resize.Done, resize.StatusOf(w.pod).State, "seed %d", seed)
			}
			return step.Action
		}
		for range 25 {
			switch roll := random.IntN(10); {
			case roll < 2:
				w.target = string(rune('a' + random.IntN(4)))
			case roll < 4:
				w.kubelet(resize.Done)
				w.pass(time.Second)
			case roll == 4 && late.Patch == nil:
				late, _ = resize.Next(w.request())
			case roll == 4:
				if stored, err := patchPod(w.pod, late); err == nil {
					w.pod = stored
				}
				late = resize.Step{}
			default:
				step()
			}
		}
		for i := 0; step() != resize.Nothing; i++ {
			require.Less(t, i, 6, "seed %d", seed)
			w.kubelet(resize.Done)
			w.pass(time.Second)
		}
		w.settled(injected + sizes[w.target])
	}
}

func BenchmarkNextUpToDate(b *testing.B) {
	t := &corev1.PodTemplateSpec{Spec: *databaseSpec(small)}
	r := resize.Request{Pod: running(t), From: t, To: t, Revision: "a", Now: noon}
	b.ReportAllocs()
	for b.Loop() {
		if step, err := resize.Next(r); step.Action != resize.Nothing {
			b.Fatal(step, err)
		}
	}
}

func TestNextWaitsOnlyForAContainerThatRunsAgain(t *testing.T) {
	const in, notIn = corev1.ContainerRestartRuleOnExitCodesOpIn, corev1.ContainerRestartRuleOnExitCodesOpNotIn
	for name, row := range map[string]struct {
		pod  corev1.RestartPolicy
		own  corev1.ContainerRestartPolicy
		rule corev1.ContainerRestartRuleOnExitCodesOperator // about exit code 42
		exit int32
		want string
	}{
		"its own Never":            {"Always", "Never", "", 1, "StampDone"},
		"its own Always":           {"Never", "Always", "", 0, "Wait/NotRunning"},
		"its own OnFailure, done":  {"Always", "OnFailure", "", 0, "StampDone"},
		"its own OnFailure, again": {"Never", "OnFailure", "", 1, "Wait/NotRunning"},
		"the pod's OnFailure":      {"OnFailure", "", "", 137, "Wait/NotRunning"},
		"a rule that lists it":     {"Always", "Never", in, 42, "Wait/NotRunning"},
		"a rule that does not":     {"Always", "Never", in, 1, "StampDone"},
		"a rule that excepts it":   {"Always", "Never", notIn, 42, "StampDone"},
		"a rule for all others":    {"Always", "Never", notIn, 0, "Wait/NotRunning"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, template(small), template(large))
			w.expect("Mark Resize")
			w.kubelet(resize.Done)
			w.pod.Spec.RestartPolicy = row.pod
			c := &w.pod.Spec.Containers[0]
			if row.own != "" {
				c.RestartPolicy = &row.own
			}
			if row.rule != "" {
				c.RestartPolicyRules = []corev1.ContainerRestartRule{{
					Action: corev1.ContainerRestartRuleActionRestart, ExitCodes: &corev1.ContainerRestartRuleOnExitCodes{Operator: row.rule, Values: []int32{42}},
				}}
			}
			w.pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: row.exit}}
			w.expect(row.want)
		})
	}
}
