package statefulset_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
)

// server stands in for an API server and its controllers. The cluster tests hold the pass to the real ones.
type server struct {
	t       testing.TB
	objects map[string]pass.Object // by kind and name; one that is stored is never changed
	version int
	webhook func(*appsv1.StatefulSet)
}

const setKind, podKind, claimKind, revisionKind = "StatefulSet", "Pod", "PersistentVolumeClaim", "ControllerRevision"

func blank(kind string) pass.Object {
	return map[string]pass.Object{
		setKind: &appsv1.StatefulSet{}, podKind: &corev1.Pod{}, claimKind: &corev1.PersistentVolumeClaim{}, revisionKind: &appsv1.ControllerRevision{},
	}[kind]
}

func kindOf(o pass.Object) string { return reflect.TypeOf(o).Elem().Name() }

func (s *server) json(value any) []byte {
	text, err := json.Marshal(value)
	require.NoError(s.t, err)
	return text
}

func (s *server) put(o pass.Object) {
	s.version++
	o.SetResourceVersion(strconv.Itoa(s.version))
	if o.GetUID() == "" {
		o.SetUID(types.UID(fmt.Sprint("uid-", s.version)))
		o.SetGeneration(1)
	}
	s.objects[kindOf(o)+"/"+o.GetName()] = o
}

// edit stores a changed copy of an object, if there is one and the change is any.
func edit[T pass.Object](s *server, name string, change func(T)) {
	var none T
	before, ok := s.objects[kindOf(none)+"/"+name]
	if !ok {
		return
	}
	after := before.DeepCopyObject().(T)
	change(after)
	s.replace(before, after)
}

func (s *server) replace(before, after pass.Object) {
	spec := func(o pass.Object) string {
		if field := reflect.ValueOf(o).Elem().FieldByName("Spec"); field.IsValid() {
			return string(s.json(field.Interface()))
		}
		return ""
	}
	if reflect.DeepEqual(before, after) {
		return
	}
	if spec(before) != spec(after) {
		after.SetGeneration(before.GetGeneration() + 1)
	}
	s.put(after)
}

func list[T any](s *server) (all []T) {
	for _, key := range slices.Sorted(maps.Keys(s.objects)) {
		if o, ok := any(s.objects[key]).(*T); ok {
			all = append(all, *o)
		}
	}
	return all
}

func (s *server) set() *appsv1.StatefulSet {
	set, _ := s.objects[setKind+"/db"].(*appsv1.StatefulSet)
	return set
}

func (s *server) send(call pass.Call) error {
	gvk, name := call.Object.GetObjectKind().GroupVersionKind(), call.Object.GetName()
	key, resource := gvk.Kind+"/"+name, schema.GroupResource{Resource: strings.ToLower(gvk.Kind) + "s"}
	stored, creates := s.objects[key], call.Verb == pass.Create || call.Verb == pass.TryCreate
	switch {
	case creates && stored != nil:
		return apierrors.NewAlreadyExists(resource, name)
	case !creates && stored == nil:
		return apierrors.NewNotFound(resource, name)
	}
	conflict := apierrors.NewConflict(resource, name, errors.New("it has changed"))
	switch next := blank(gvk.Kind); call.Verb {
	case pass.Get:
	case pass.TryCreate:
		return nil
	case pass.Create:
		require.NoError(s.t, json.Unmarshal(s.json(call.Object), next))
		require.Empty(s.t, next.GetResourceVersion()+string(next.GetUID()))
		s.admit(next)
		s.put(next)
	case pass.Update, pass.Patch:
		require.NoError(s.t, json.Unmarshal(s.written(stored, call), next))
		if next.GetResourceVersion() != stored.GetResourceVersion() || next.GetUID() != stored.GetUID() {
			return conflict
		}
		s.admit(next)
		s.replace(stored, next)
	case pass.Delete, pass.Orphan:
		if *call.Preconditions.UID != stored.GetUID() || *call.Preconditions.ResourceVersion != stored.GetResourceVersion() {
			return conflict
		}
		require.Equal(s.t, map[pass.Verb]string{pass.Delete: podKind, pass.Orphan: setKind}[call.Verb], gvk.Kind)
		s.terminate(stored)
		return nil
	}
	answer := s.objects[key].DeepCopyObject()
	answer.GetObjectKind().SetGroupVersionKind(gvk)
	reflect.ValueOf(call.Object).Elem().SetZero()
	return json.Unmarshal(s.json(answer), call.Object)
}

func (s *server) admit(o pass.Object) {
	if set, ok := o.(*appsv1.StatefulSet); ok && s.webhook != nil {
		s.webhook(set)
	}
}

func (s *server) written(stored pass.Object, call pass.Call) (text []byte) {
	var err error
	switch call.PatchType {
	case "":
		return s.json(call.Object)
	case types.MergePatchType:
		text, err = jsonpatch.MergePatch(s.json(stored), call.Patch)
	default:
		text, err = strategicpatch.StrategicMergePatch(s.json(stored), call.Patch, stored)
	}
	require.NoError(s.t, err)
	require.Regexp(s.t, `"(uid|resourceVersion)":"[^"]`, string(call.Patch), "a patch needs a guard")
	return text
}

func (s *server) terminate(o pass.Object) {
	o = o.DeepCopyObject().(pass.Object)
	o.SetDeletionTimestamp(&metav1.Time{Time: epoch})
	if kindOf(o) == setKind {
		o.SetFinalizers(append(o.GetFinalizers(), metav1.FinalizerOrphanDependents))
	}
	s.put(o)
}

// collect is the garbage collector, for a set that is orphaning its dependents.
func (s *server) collect() {
	set := s.set()
	if set == nil || set.DeletionTimestamp == nil || len(set.Finalizers) > 1 {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(s.objects)) {
		o := s.objects[key].DeepCopyObject().(pass.Object)
		o.SetOwnerReferences(slices.DeleteFunc(o.GetOwnerReferences(), func(r metav1.OwnerReference) bool { return r.UID == set.UID }))
		s.replace(s.objects[key], o)
	}
	delete(s.objects, setKind+"/db")
}

// control is the StatefulSet controller. It creates pods all at once.
func (s *server) control() {
	set := s.set()
	if set == nil || set.DeletionTimestamp != nil {
		return
	}
	owned := metav1.ObjectMeta{Namespace: set.Namespace, Labels: set.Spec.Template.Labels, OwnerReferences: []metav1.OwnerReference{
		*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind(setKind)),
	}}
	for _, key := range slices.Sorted(maps.Keys(s.objects)) {
		if o := s.objects[key]; kindOf(o) != claimKind && o != set && metav1.GetControllerOf(o) == nil && o.GetLabels()["app"] == "db" {
			o = o.DeepCopyObject().(pass.Object)
			o.SetOwnerReferences(append(o.GetOwnerReferences(), owned.OwnerReferences...))
			s.put(o)
		}
	}
	data := s.json(map[string]any{"spec": map[string]any{"template": set.Spec.Template}})
	update, current := fmt.Sprintf("db-r%x", crc32.ChecksumIEEE(data)), set.Status.CurrentRevision
	if s.objects[revisionKind+"/"+update] == nil {
		revision := &appsv1.ControllerRevision{ObjectMeta: *owned.DeepCopy()}
		revision.Name, revision.Data.Raw = update, data
		s.put(revision)
	}
	if s.objects[revisionKind+"/"+current] == nil {
		current = update
	}
	rolls, updated := set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType, int32(0)
	partition := ptr.Deref(ptr.Deref(set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0)
	replicas, start := ptr.Deref(set.Spec.Replicas, 1), ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
	for i := range replicas {
		switch pod, _ := s.objects[fmt.Sprint(podKind, "/db-", start+i)].(*corev1.Pod); {
		case pod == nil:
			s.createPod(set, start+i, map[bool]string{true: current, false: update}[i < partition], owned)
		case pod.Labels[appsv1.StatefulSetRevisionLabel] == update:
			updated++
		case rolls && i >= partition && pod.DeletionTimestamp == nil:
			s.terminate(pod)
		}
	}
	for _, pod := range list[corev1.Pod](s) {
		if ordinal, _ := strconv.Atoi(strings.TrimPrefix(pod.Name, "db-")); ordinal >= int(start+replicas) && pod.DeletionTimestamp == nil {
			s.terminate(&pod)
		}
	}
	if rolls && updated == replicas {
		current = update
	}
	edit(s, "db", func(set *appsv1.StatefulSet) {
		set.Status = appsv1.StatefulSetStatus{ObservedGeneration: set.Generation, Replicas: replicas, CurrentRevision: current, UpdateRevision: update}
	})
}

func (s *server) createPod(set *appsv1.StatefulSet, ordinal int32, revision string, owned metav1.ObjectMeta) {
	var at appsv1.StatefulSet
	require.NoError(s.t, json.Unmarshal(s.objects[revisionKind+"/"+revision].(*appsv1.ControllerRevision).Data.Raw, &at))
	pod := &corev1.Pod{ObjectMeta: *owned.DeepCopy(), Spec: at.Spec.Template.Spec}
	pod.Name, pod.Labels[appsv1.StatefulSetRevisionLabel] = fmt.Sprint("db-", ordinal), revision
	s.put(pod)
	for _, template := range set.Spec.VolumeClaimTemplates {
		claim := template.DeepCopy()
		claim.ObjectMeta = metav1.ObjectMeta{Namespace: set.Namespace, Name: template.Name + "-" + pod.Name, Labels: set.Spec.Selector.MatchLabels}
		claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: claim.Spec.Resources.Requests}
		if policy := set.Spec.PersistentVolumeClaimRetentionPolicy; policy != nil && policy.WhenDeleted == "Delete" {
			claim.OwnerReferences = owned.OwnerReferences
		}
		if s.objects[claimKind+"/"+claim.Name] == nil {
			s.put(claim)
		}
	}
}

// kubelet runs and resizes pods. The image "broken" never gets ready, and 100 CPUs or more are infeasible.
func (s *server) kubelet() {
	for _, pod := range list[corev1.Pod](s) {
		if pod.DeletionTimestamp != nil {
			delete(s.objects, podKind+"/"+pod.Name)
			continue
		}
		edit(s, pod.Name, func(pod *corev1.Pod) {
			c, ready := &pod.Spec.Containers[0], corev1.ConditionTrue
			if c.Image == "broken" {
				ready = corev1.ConditionFalse
			}
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready, LastTransitionTime: metav1.NewTime(epoch)}}
			if pod.Status.Phase == corev1.PodRunning && c.Resources.Requests.Cpu().Value() >= 100 && pod.Annotations != nil {
				pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{
					Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: corev1.PodReasonInfeasible, ObservedGeneration: pod.Generation,
					LastTransitionTime: metav1.NewTime(epoch),
				})
				return
			}
			pod.Status.Phase = cmp.Or(pod.Status.Phase, corev1.PodRunning)
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{
				{Name: c.Name, Resources: c.Resources.DeepCopy(), State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
			}
		})
	}
}

func (s *server) resizer() {
	for _, claim := range list[corev1.PersistentVolumeClaim](s) {
		edit(s, claim.Name, func(c *corev1.PersistentVolumeClaim) { c.Status.Capacity = c.Spec.Resources.Requests })
	}
}
