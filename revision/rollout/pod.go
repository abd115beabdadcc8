package rollout

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/marker"
)

// FromPod describes a pod as a member. revisionLabel is the label that holds its revision; if empty,
// controller-revision-hash. A pod without that label is an error, since a mistaken label would otherwise
// have every pod replaced, and then every replacement.
//
//   - Ordinal is the number that ends the pod's name, or -1.
//   - InFlight comes from the marker of package resize. One that cannot be read has no target.
//   - Broken holds for a pod that is not ready and that the scheduler has turned away, or that has a
//     container which cannot get its image or configuration, or keeps crashing. A failing readiness probe
//     is not enough.
//   - Stopped holds in the phases Failed and Succeeded.
//   - FailureDomain is the pod's label topology.kubernetes.io/zone.
//
// Method, Rank and MarkedForDeletion are left to the caller, who may also overrule any of the above.
func FromPod(pod *corev1.Pod, revisionLabel string) (Member, error) {
	if pod == nil {
		return Member{}, badInput(field.Required(field.NewPath("pod"), ""))
	}
	revisionLabel = cmp.Or(revisionLabel, appsv1.ControllerRevisionHashLabelKey)
	m := Member{
		Name:          pod.Name,
		UID:           pod.UID,
		Revision:      pod.Labels[revisionLabel],
		Ordinal:       ordinalOf(pod.Name),
		Stopped:       pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded,
		Terminating:   pod.DeletionTimestamp != nil,
		FailureDomain: pod.Labels[corev1.LabelTopologyZone],
		Created:       pod.CreationTimestamp.Time,
	}
	if m.Revision == "" {
		path := field.NewPath("metadata", "labels").Key(revisionLabel)
		return Member{}, badInput(field.Required(path, "it names the revision of pod "+pod.Name))
	}
	if ready := condition(pod, corev1.PodReady); ready.Status == corev1.ConditionTrue && !m.Stopped {
		m.Ready, m.ReadySince = true, ready.LastTransitionTime.Time
	}
	switch found, err := marker.Read(pod.Annotations); {
	case err != nil:
		m.InFlight = &InFlight{}
	case found != nil:
		m.InFlight = &InFlight{Target: found.To, Began: found.Began, Done: found.Done}
	}
	m.Broken = !m.Ready && m.InFlight == nil && cannotRun(pod)
	return m, nil
}

func ordinalOf(name string) int32 {
	suffix := name[strings.LastIndexByte(name, '-')+1:]
	ordinal, err := strconv.ParseInt(suffix, 10, 32)
	if err != nil || strconv.FormatInt(ordinal, 10) != suffix {
		return -1
	}
	return int32(ordinal)
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

// stuckReasons are the kubelet's reasons for a container that does not start by being waited for.
var stuckReasons = []string{
	"CrashLoopBackOff",
	"CreateContainerConfigError",
	"ErrImageNeverPull",
	"ErrImagePull",
	"ImagePullBackOff",
	"InvalidImageName",
}

// crashLoopRestarts is how many restarts make one more crash a loop.
const crashLoopRestarts = 2

func cannotRun(pod *corev1.Pod) bool {
	if pod.Spec.NodeName == "" && condition(pod, corev1.PodScheduled).Status == corev1.ConditionFalse {
		return true
	}
	return slices.ContainsFunc(pod.Status.InitContainerStatuses, stuck) || slices.ContainsFunc(pod.Status.ContainerStatuses, stuck)
}

func stuck(c corev1.ContainerStatus) bool {
	if waiting := c.State.Waiting; waiting != nil {
		return slices.Contains(stuckReasons, waiting.Reason)
	}
	// Between a crash and the kubelet's next attempt, the status shows the crash and no back-off.
	crashed := c.State.Terminated != nil && c.State.Terminated.ExitCode != 0
	return crashed && c.RestartCount >= crashLoopRestarts
}
