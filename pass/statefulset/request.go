package statefulset

import (
	"cmp"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/identity"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// Request is what [Run] decides from. Owner, Manager, Desired and Now are required. Nothing in it is changed.
//
// Its functions may be called more than once in a Run, and must not change the pods that they are given.
type Request struct {
	// Owner is your resource, as it is stored. It becomes the set's controller.
	Owner pass.Object
	// Scheme names the Owner's kind, unless the Owner holds its own.
	Scheme *runtime.Scheme
	// Manager is the field manager, and the name for specdiff.Track. Keep it the same from release to release.
	Manager string

	// Desired is the set as you would create it. Its namespace defaults to the Owner's. Leave out replicas if an
	// autoscaler sets them.
	Desired *appsv1.StatefulSet
	// Options say how Desired is compared with the live set. Track is added for you.
	Options []specdiff.Option
	// Live is the set from the cache, or nil if that has none.
	Live *appsv1.StatefulSet
	// Adopt takes over a set of this name that has no controller. Without it, such a set is left alone and reported.
	Adopt bool

	// These come from the cache, and objects of others may be among them. List the revisions of the whole
	// namespace: the set's selector does not match the one in which the pass keeps its record. A pod's claim that
	// is not here is read from the server before Ready turns True.
	Pods      []corev1.Pod
	Claims    []corev1.PersistentVolumeClaim
	Revisions []appsv1.ControllerRevision
	Classes   []storagev1.StorageClass

	// Resize says what is changed in place, and when a resize is given up for a new pod. With NeverRecreate the pass
	// deletes no pod at all. Soak is at least the set's minReadySeconds.
	Resize resize.Policy

	// Rank orders the pods. One is updated only when all of a lower rank are up to date and available, so 1 for the
	// primary and 0 for the others puts it last. Within a rank the highest ordinal goes first. Under a partition
	// that is the only order, and Rank is not used.
	Rank func(pod *corev1.Pod) int32
	// Veto is asked before a pod is deleted or its resize begins. It returns why that must not happen now, or "".
	// chosen holds the other pods that are spoken for, although they may still look healthy.
	Veto func(pod *corev1.Pod, action rollout.Action, chosen []*corev1.Pod) (why string)
	// Fits is asked when a pod's node can never hold its new size. It says whether any node could hold a pod with
	// these requests, and then the pod is replaced. If it is nil, the pod keeps running and is reported.
	Fits func(pod *corev1.Pod, requests corev1.ResourceList) bool

	// ReplaceLost replaces the pods whose revision is gone or cannot be read. Without it they keep running, and are
	// reported.
	ReplaceLost bool
	// SkipDryRun deletes a pod without asking whether the server would accept its replacement. It is for clusters
	// that let only the StatefulSet controller create pods.
	SkipDryRun bool

	Now time.Time
}

// prepare checks the request, and returns the pass's own copy of Desired, which the owner controls.
func (r *Request) prepare(owner identity.Owner) (*appsv1.StatefulSet, error) {
	path := field.NewPath("Desired")
	if r.Desired == nil {
		return nil, field.Required(path, "")
	}
	set := &appsv1.StatefulSet{TypeMeta: setType, Spec: *r.Desired.Spec.DeepCopy()}
	meta := r.Desired.ObjectMeta.DeepCopy()
	set.ObjectMeta = metav1.ObjectMeta{
		Namespace: cmp.Or(meta.Namespace, owner.GetNamespace()), Name: meta.Name,
		Labels: meta.Labels, Annotations: meta.Annotations, OwnerReferences: meta.OwnerReferences, Finalizers: meta.Finalizers,
	}
	_, selectorErr := metav1.LabelSelectorAsSelector(set.Spec.Selector)
	controller, strategy := metav1.GetControllerOfNoCopy(set), set.Spec.UpdateStrategy.Type
	switch {
	case set.Name == "":
		return nil, field.Required(path.Child("metadata", "name"), "")
	case set.Namespace == "":
		return nil, field.Required(path.Child("metadata", "namespace"), "the owner has none")
	case owner.GetNamespace() != "" && set.Namespace != owner.GetNamespace():
		return nil, field.Invalid(path.Child("metadata", "namespace"), set.Namespace, "an owner cannot own objects in another namespace")
	case controller != nil && !owner.Is(controller):
		return nil, field.Invalid(path.Child("metadata", "ownerReferences"), controller.Name, "must name no controller but the owner")
	case set.Spec.Selector == nil:
		return nil, field.Required(path.Child("spec", "selector"), "")
	case selectorErr != nil:
		return nil, field.Invalid(path.Child("spec", "selector"), field.OmitValueType{}, selectorErr.Error())
	case strategy != "" && strategy != rollingUpdate && strategy != onDelete:
		return nil, field.NotSupported(path.Child("spec", "updateStrategy", "type"), strategy, []appsv1.StatefulSetUpdateStrategyType{rollingUpdate, onDelete})
	case r.Live != nil && (r.Live.Name != set.Name || r.Live.Namespace != set.Namespace):
		return nil, field.Invalid(field.NewPath("Live"), r.Live.Namespace+"/"+r.Live.Name, "must be the set that Desired names, or nil if there is none")
	case r.Resize.RevisionLabel != "" && r.Resize.RevisionLabel != appsv1.StatefulSetRevisionLabel:
		return nil, field.Invalid(field.NewPath("Resize", "RevisionLabel"), r.Resize.RevisionLabel, "must be empty: a StatefulSet has its own")
	}
	owner.Claim(set)
	return set, roll.Validate(strategyOf(set, set), replicasOf(set), r.Resize, r.Now)
}

const rollingUpdate, onDelete = appsv1.RollingUpdateStatefulSetStrategyType, appsv1.OnDeleteStatefulSetStrategyType

// strategyOf takes the update strategy from desired, since the live set's is the pass's own, and the rest from live.
func strategyOf(desired, live *appsv1.StatefulSet) rollout.Strategy {
	s := rollout.Strategy{
		UpdateOnly: true, OnDelete: desired.Spec.UpdateStrategy.Type == onDelete, Partition: partitionOf(desired),
		StartOrdinal: startOf(live), MinReady: time.Duration(live.Spec.MinReadySeconds) * time.Second,
	}
	if rolling := desired.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		s.MaxUnavailable = rolling.MaxUnavailable
	}
	if live.Spec.PodManagementPolicy == appsv1.ParallelPodManagement {
		s.Mode = rollout.Parallel
	}
	return s
}

func replicasOf(set *appsv1.StatefulSet) int32 { return ptr.Deref(set.Spec.Replicas, 1) }

func startOf(set *appsv1.StatefulSet) int32 {
	return ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
}

func inRange(set *appsv1.StatefulSet, ordinal int32) bool {
	return ordinal >= startOf(set) && ordinal-startOf(set) < replicasOf(set)
}

func partitionOf(set *appsv1.StatefulSet) int32 {
	if s := &set.Spec.UpdateStrategy; s.Type != onDelete && s.RollingUpdate != nil {
		return ptr.Deref(s.RollingUpdate.Partition, 0)
	}
	return 0
}
