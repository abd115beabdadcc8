package statefulset

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// Request is what [Run] decides from. Owner, Manager, Desired and Now are required. Nothing in it is changed.
//
// Its functions must not change the pods that they are given. Rank, Fits and Restart may be called many times in a pass.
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
	// Adopt takes over a set of this name that has no controller. Without it, such a set is left alone and reported,
	// unless it was kept for an earlier owner of the same name, as after a restore.
	Adopt bool
	// LastReady is the Ready of the last pass, for an owner that does not store it in status.conditions. The pass asks
	// the server before it turns Ready to True, so that a lagging cache cannot make that early.
	LastReady *metav1.Condition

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
	// Veto is asked before a pod is deleted or scaled away, or its resize begins. It returns why that must not happen
	// now, or "". chosen holds the other pods that are spoken for, although they may still look healthy.
	//
	// With a Veto or a Before, and replicas in Desired, the pass scales down by itself, one pod at a time.
	Veto func(pod *corev1.Pod, action rollout.Action, chosen []*corev1.Pod) (why string)
	// Fits is asked when a pod's node can never hold its new size. It says whether any node could hold a pod with
	// these requests, and then the pod is replaced. If it is nil, the pod keeps running and is reported.
	Fits func(pod *corev1.Pod, requests corev1.ResourceList) bool

	// Before is called once a pod's turn has come and every veto and dry run has passed. It is called on each pass until
	// it returns nil, and only in that very pass is the pod disrupted. After follows each Before in the same way, when
	// the pod or its successor runs, ready or not, when it is gone for good, or when the disruption is called off. The
	// pod counts against the budget from the first Before until After is done and it is available.
	//
	// Each is called at most once for a pod in a pass, and may be called again after it has said done, so it has to look
	// at how things stand. It says "not yet" with [pass.Wait]. Any other error is returned, and disrupts nothing.
	Before, After func(Disruption) error
	// Restart returns a token for the pod with this name, or "". The pod is replaced in its turn, once for each new value,
	// as for a setting that it reads only when it starts. A pod that is made after the value was first seen is not.
	// A set with Restart may have at most 1,000 replicas.
	Restart func(pod string) (token string)

	// Group makes the sets of that name, among the children of one children.Run, share a budget: only one of them has
	// pods in flight, none takes an available pod while another has one down, and Rank holds across them. They need
	// the same Wave. Creating sets and pods is never held, and neither is replacing a pod that is not ready. Nor does Rank
	// wait for a set whose replacement for a new serviceName is refused.
	Group string
	// Evict honours PodDisruptionBudgets when a pod is replaced. A broken, outdated pod is still deleted, and so is one
	// that is unready since its Before and keeps an OrderedReady set from making a higher pod. Before is called for one
	// eviction at a time. Your Send has to know pass.Evict and pass.TryEvict.
	Evict bool
	// Recreate lets a change of podManagementPolicy, of serviceName, of a claim template's content, or of the selector
	// to one that the pods match, replace the set around its running pods. Claims that exist stay as they are. Pods with
	// the old service name are then replaced in their turn.
	Recreate bool

	// ReplaceLost replaces the pods whose revision is gone or cannot be read. Without it they keep running, and are
	// reported.
	ReplaceLost bool
	// SkipDryRun deletes a pod without asking whether the server would accept its replacement. It is for clusters
	// that let only the StatefulSet controller create pods.
	SkipDryRun bool

	Now time.Time
}
