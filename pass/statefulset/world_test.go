package statefulset_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

var (
	epoch = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

	errTimeout   = errors.New("timeout")
	errForbidden = apierrors.NewForbidden(schema.GroupResource{}, "db", errors.New("no"))
)

// world is a cluster, and an operator that keeps the set db on it.
type world struct {
	*cluster
	statefulset.Request

	fail      func(line string, call pass.Call) error // stands before the server
	lag       func(*statefulset.Request)
	noResize  bool
	reconcile func(statefulset.Request, pass.Send) (statefulset.Result, error)

	calls  []string // the writes that succeeded, and all other calls
	events []string
	last   statefulset.Result
	err    error
}

func newWorld(t testing.TB) *world {
	labels := map[string]string{"app": "db"}
	w := &world{cluster: &cluster{t: t}, reconcile: statefulset.Run, Request: statefulset.Request{
		Owner: &metav1.PartialObjectMetadata{
			TypeMeta:   metav1.TypeMeta{APIVersion: "example.com/v1", Kind: "Database"},
			ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "db", UID: "owner", Generation: 4},
		},
		Manager: "test", Now: epoch.Add(time.Hour),
		Classes: []storagev1.StorageClass{{ObjectMeta: metav1.ObjectMeta{Name: "fast"}, Provisioner: "disks", AllowVolumeExpansion: ptr.To(true)}},
		Desired: &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "db", Labels: map[string]string{"app": "db", "team": "a"}}, Spec: appsv1.StatefulSetSpec{
			Replicas: ptr.To[int32](3), ServiceName: "db", Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: "v1"}}},
			},
			PersistentVolumeClaimRetentionPolicy: &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: "Delete"},
		}},
	}}
	owner := &unstructured.Unstructured{}
	require.NoError(t, owner.UnmarshalJSON(w.json(w.Owner)))
	w.open(owner, &w.Classes[0])
	w.setCPU("1")
	w.addTemplate("data", "1.5Gi")
	return w
}

// start settles the set, forgets how, and returns the pods' UIDs.
func (w *world) start() []types.UID {
	w.t.Helper()
	w.settle()
	w.calls, w.events = nil, nil
	return w.uids()
}

func storage(size string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}
}

func (w *world) addTemplate(name, size string) {
	w.Desired.Spec.VolumeClaimTemplates = append(w.Desired.Spec.VolumeClaimTemplates, corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			StorageClassName: ptr.To("fast"), Resources: corev1.VolumeResourceRequirements{Requests: storage(size)},
		},
	})
}

func (w *world) setSize(template int, size string) {
	w.Desired.Spec.VolumeClaimTemplates[template].Spec.Resources.Requests = storage(size)
}

func (w *world) setImage(image string) { w.Desired.Spec.Template.Spec.Containers[0].Image = image }

func (w *world) setCPU(cpu string) {
	w.Desired.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
}

func (w *world) setPartition(partition int32) {
	w.Desired.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: &partition}
}

func (w *world) evict(name string) { w.remove(podKind + "/" + name) }

// failing makes the calls that begin so end in err.
func (w *world) failing(prefix string, err error) {
	w.fail = func(line string, _ pass.Call) error {
		if strings.HasPrefix(line, prefix) {
			return err
		}
		return nil
	}
}

func (w *world) call(call pass.Call) error {
	require.NotEmpty(w.t, call.Reason)
	require.NotEmpty(w.t, call.Message)
	line := strings.TrimSpace(fmt.Sprint(call.Verb, " ", call.Object.GetObjectKind().GroupVersionKind().Kind, " ", call.Object.GetName(), " ", call.Subresource))
	if w.fail != nil {
		if err := w.fail(line, call); err != nil {
			return err
		}
	}
	err := w.Send(call)
	if err == nil || call.Verb == pass.Get || call.Verb == pass.TryCreate {
		w.calls = append(w.calls, line)
	}
	return err
}

// read returns the request as a cache that is up to date fills it.
func (w *world) read() statefulset.Request {
	r := w.Request
	r.Live, r.Pods = w.set(), list[corev1.Pod](w.cluster)
	r.Claims, r.Revisions = list[corev1.PersistentVolumeClaim](w.cluster), list[appsv1.ControllerRevision](w.cluster)
	return r
}

// pass is one reconcile, which must leave its input alone.
func (w *world) pass() {
	w.t.Helper()
	r := w.read()
	if w.lag != nil {
		w.lag(&r)
	}
	input := func() []byte { return w.json([]any{r.Owner, r.Desired, r.Live, r.Pods, r.Claims, r.Revisions}) }
	before := input()
	w.last, w.err = w.reconcile(r, w.call)
	require.Equal(w.t, string(before), string(input()))
	ready := w.last.Ready
	ready.LastTransitionTime = metav1.NewTime(epoch)
	require.Empty(w.t, metavalidation.ValidateCondition(ready, nil))
	require.NotErrorIs(w.t, w.err, pass.ErrInvalid)
	for _, event := range w.last.Events {
		w.events = append(w.events, event.Reason+" "+event.Object.Name)
	}
}

func (w *world) step() {
	w.t.Helper()
	w.pass()
	w.collect()
	w.control()
	w.kubelet()
	if !w.noResize {
		w.resizer()
	}
}

// restAtAnyReason goes on until nothing changes any more.
func (w *world) restAtAnyReason() {
	w.t.Helper()
	for round, quiet := 0, 0; quiet < 2; round++ {
		require.Less(w.t, round, 100, "the set never rests: %+v %q", w.last, w.calls[max(len(w.calls)-12, 0):])
		version := w.version
		w.step()
		if quiet++; w.version != version {
			quiet = 0
		}
	}
}

// rest also requires the reason.
func (w *world) rest(reason string) {
	w.t.Helper()
	w.restAtAnyReason()
	require.Equal(w.t, reason, w.last.Ready.Reason, "%s %v", w.last.Ready.Message, w.err)
	require.Equal(w.t, reason == pass.ReasonReady, w.last.Ready.Status == metav1.ConditionTrue)
	require.Equal(w.t, reason == pass.ReasonCallFailed, w.err != nil, "%v", w.err)
}

// settle also requires that one more pass sends nothing.
func (w *world) settle() {
	w.t.Helper()
	w.rest(pass.ReasonReady)
	w.requireQuiet()
	require.Zero(w.t, w.last.RequeueAfter)
}

func (w *world) requireQuiet() {
	w.t.Helper()
	calls := len(w.calls)
	w.pass()
	require.Empty(w.t, w.calls[calls:])
	require.Empty(w.t, w.last.Events)
}

// until goes on until a call has been made, and stops right after that pass.
func (w *world) until(prefix string) {
	w.t.Helper()
	for range 50 {
		if w.pass(); len(w.called(prefix)) > 0 {
			return
		}
		w.collect()
		w.control()
		w.kubelet()
	}
	require.Fail(w.t, "no call "+prefix, "%+v", w.last)
}

func (w *world) called(prefix string) (rests []string) {
	for _, call := range w.calls {
		if rest, ok := strings.CutPrefix(call, prefix); ok {
			rests = append(rests, strings.TrimSpace(rest))
		}
	}
	return rests
}

func (w *world) uids() (uids []types.UID) {
	for _, pod := range list[corev1.Pod](w.cluster) {
		uids = append(uids, pod.UID)
	}
	return uids
}

// running gives each pod's image and CPU, as in "v1/2 v1/1".
func (w *world) running() string {
	var all []string
	for _, pod := range list[corev1.Pod](w.cluster) {
		all = append(all, pod.Spec.Containers[0].Image+"/"+pod.Spec.Containers[0].Resources.Requests.Cpu().String())
	}
	return strings.Join(all, " ")
}

// sizes gives those of the templates, and then of the claims, as in "2Gi: 2Gi 1Gi".
func (w *world) sizes() string {
	of := func(claims []corev1.PersistentVolumeClaim) string {
		var all []string
		for _, claim := range claims {
			all = append(all, claim.Spec.Resources.Requests.Storage().String())
		}
		return strings.Join(all, " ")
	}
	return of(w.set().Spec.VolumeClaimTemplates) + ": " + of(list[corev1.PersistentVolumeClaim](w.cluster))
}

func (w *world) problems() (all []string) {
	for _, problem := range w.last.Problems {
		all = append(all, problem.Reason+" "+problem.Object.Name)
	}
	return all
}

const recordName, recordKey = "db-reconcilekit", "reconcilekit/statefulset"

func (w *world) record() string {
	return w.objects()[revisionKind+"/"+recordName].GetAnnotations()[recordKey]
}

func (w *world) setRecord(text string) {
	record := &appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{
		Namespace: "prod", Name: recordName, Annotations: map[string]string{recordKey: text},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(w.Owner, w.Owner.GetObjectKind().GroupVersionKind())},
	}}
	record.Data.Raw = []byte("{}")
	w.remove(revisionKind + "/" + recordName)
	w.Create(record)
}

// scenarios runs each with a world of its own.
func scenarios(t *testing.T, all map[string]func(*testing.T, *world)) {
	for name, scenario := range all {
		t.Run(name, func(t *testing.T) { scenario(t, newWorld(t)) })
	}
}
