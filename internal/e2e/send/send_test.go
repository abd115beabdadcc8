// Package send_test holds the wiring's Send and the example's to the meaning of each verb.
package send_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/reconcilekit/reconcilekit/examples/operator/send"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime"
)

// subject is one Send, given objects in one form.
type subject struct {
	*testing.T
	admin     client.Client
	send      pass.Send
	typed     bool
	namespace string
}

func TestEveryVerbKeepsItsMeaning(t *testing.T) {
	c := cluster.Shared(t)
	// Like a manager's, this client reads from a cache, and that is empty.
	cached, err := client.New(c.Config, client.Options{Cache: &client.CacheOptions{Reader: fake.NewFakeClient(), Unstructured: true}})
	require.NoError(t, err)
	sends := map[string]pass.Send{
		"controller-runtime": controllerruntime.Send(t.Context(), cached, c.Client),
		"dynamic":            send.Dynamic(t.Context(), dynamic.NewForConfigOrDie(c.Config), c.Client.RESTMapper()),
	}
	checks := map[string]func(subject){
		"create and get": subject.createAndGet, "update and patch": subject.updateAndPatch, "subresources": subject.subresources,
		"delete": func(s subject) { s.remove(pass.Delete) }, "orphan": func(s subject) { s.remove(pass.Orphan) },
		"no namespace": subject.clusterScoped, "the unknown": subject.unknown, "evict": subject.evict,
	}
	for name, send := range sends {
		for form, typed := range map[string]bool{"typed": true, "unstructured": false} {
			for check, run := range checks {
				t.Run(name+"/"+form+"/"+check, func(t *testing.T) { run(subject{t, c.Client, send, typed, c.Namespace(t)}) })
			}
		}
	}
}

// call sends a typed object in the subject's form, and leaves the answer in it.
func call[T any, P interface {
	*T
	client.Object
}](s subject, object P, c pass.Call) error {
	kind, err := s.admin.GroupVersionKindFor(object)
	require.NoError(s, err)
	object.GetObjectKind().SetGroupVersionKind(kind)
	if c.Object = object; s.typed {
		return s.send(c)
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	require.NoError(s, err)
	loose := &unstructured.Unstructured{Object: content}
	c.Object, *object = loose, *new(T)
	err = s.send(c)
	require.NoError(s, runtime.DefaultUnstructuredConverter.FromUnstructured(loose.Object, object))
	return err
}

func (s subject) config(data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "one"}, Data: data}
}

func (s subject) exists(object client.Object) bool {
	err := s.admin.Get(s.Context(), client.ObjectKeyFromObject(object), object)
	require.NoError(s, client.IgnoreNotFound(err))
	return err == nil
}

func (s subject) requireManager(object client.Object, manager, subresource string) {
	require.True(s, slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == manager && entry.Subresource == subresource
	}), "%s among %v", manager, object.GetManagedFields())
}

func (s subject) createAndGet() {
	data := map[string]string{"a": "1"}
	tried, created, got := s.config(data), s.config(data), s.config(nil)
	require.NoError(s, call(s, tried, pass.Call{Verb: pass.TryCreate, Manager: "trier"}))
	s.requireManager(tried, "trier", "")
	require.True(s, apierrors.IsNotFound(call(s, got, pass.Call{Verb: pass.Get})), "a dry run stores nothing")

	require.NoError(s, call(s, created, pass.Call{Verb: pass.Create, Manager: "creator"}))
	s.requireManager(created, "creator", "")
	require.True(s, apierrors.IsAlreadyExists(call(s, s.config(nil), pass.Call{Verb: pass.Create, Manager: "creator"})))
	require.NoError(s, call(s, got, pass.Call{Verb: pass.Get}))
	require.Equal(s, created.UID, got.UID)
	require.Equal(s, data, got.Data)
}

func (s subject) updateAndPatch() {
	config := s.config(map[string]string{"a": "1"})
	require.NoError(s, s.admin.Create(s.Context(), config))
	old := config.DeepCopy()
	config.Data["b"] = "2"
	require.NoError(s, call(s, config, pass.Call{Verb: pass.Update, Manager: "updater"}))
	s.requireManager(config, "updater", "")
	require.True(s, apierrors.IsConflict(call(s, old, pass.Call{Verb: pass.Update, Manager: "updater"})))

	for kind, patch := range map[types.PatchType]string{
		types.MergePatchType: `{"data": {"a": null, "c": "3"}}`,
		types.JSONPatchType:  `[{"op": "replace", "path": "/data", "value": {"b": "2", "c": "3"}}]`,
	} {
		config.Data["a"] = "not in the answer"
		require.NoError(s, call(s, config, pass.Call{Verb: pass.Patch, PatchType: kind, Patch: []byte(patch), Manager: "patcher"}))
		require.Equal(s, map[string]string{"b": "2", "c": "3"}, config.Data)
		s.requireManager(config, "patcher", "")
	}
}

func (s subject) subresources() {
	service := &corev1.Service{ObjectMeta: s.config(nil).ObjectMeta, Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}}
	require.NoError(s, s.admin.Create(s.Context(), service))
	service.Status.Conditions = []metav1.Condition{{Type: "Seen", Status: "True", Reason: "Updated", LastTransitionTime: metav1.Now()}}
	require.NoError(s, call(s, service, pass.Call{Verb: pass.Update, Subresource: "status", Manager: "updater"}))
	s.requireManager(service, "updater", "status")

	patch := []byte(`{"status": {"conditions": [{"type": "Seen", "reason": "Patched"}]}}`)
	require.NoError(s, call(s, service, pass.Call{
		Verb: pass.Patch, Subresource: "status", PatchType: types.StrategicMergePatchType, Patch: patch, Manager: "patcher",
	}))
	s.requireManager(service, "patcher", "status")
	require.Equal(s, "Patched", service.Status.Conditions[0].Reason)
}

// remove uses an owner whose dependents the server leaves by default, and one whose dependents it takes along.
func (s subject) remove(verb pass.Verb) {
	named := s.config(nil).ObjectMeta
	named.Name = "owner"
	if verb == pass.Orphan {
		removeOwner(s, verb, "ConfigMap", &corev1.ConfigMap{ObjectMeta: named})
		return
	}
	removeOwner(s, verb, "ReplicationController", &corev1.ReplicationController{ObjectMeta: named, Spec: corev1.ReplicationControllerSpec{
		Replicas: new(int32), Template: &corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "none"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: cluster.Image("1")}}},
		},
	}})
}

func removeOwner[T any, P interface {
	*T
	client.Object
}](s subject, verb pass.Verb, kind string, owner P) {
	require.NoError(s, s.admin.Create(s.Context(), owner))
	uid, dependent := owner.GetUID(), s.config(nil)
	dependent.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: kind, Name: owner.GetName(), UID: uid}}
	require.NoError(s, s.admin.Create(s.Context(), dependent))

	for _, wrong := range []metav1.Preconditions{{UID: ptr.To[types.UID]("other")}, {UID: &uid, ResourceVersion: ptr.To("1")}} {
		require.True(s, apierrors.IsConflict(call(s, owner, pass.Call{Verb: verb, Preconditions: wrong})))
		require.True(s, s.exists(owner))
		require.Nil(s, owner.GetDeletionTimestamp())
	}
	if verb == pass.Orphan {
		awaitCollector(s)
	}
	require.NoError(s, call(s, owner, pass.Call{Verb: verb, Preconditions: metav1.Preconditions{UID: &uid}}))
	if verb == pass.Delete {
		require.False(s, s.exists(owner), "in the background, the owner goes first")
		cluster.Await(s, "the dependent is gone", func() bool { return !s.exists(dependent) })
	} else {
		cluster.Await(s, "the owner is gone", func() bool { return !s.exists(owner) })
		require.True(s, s.exists(dependent))
		require.Empty(s, dependent.OwnerReferences)
	}
	require.True(s, apierrors.IsNotFound(call(s, owner, pass.Call{Verb: verb})))
}

// awaitCollector returns once the garbage collector has seen the ConfigMaps so far. It orphans only what it knows.
func awaitCollector(s subject) {
	stray := s.config(nil)
	stray.Name, stray.OwnerReferences = "stray", []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "gone", UID: "gone"}}
	require.NoError(s, s.admin.Create(s.Context(), stray))
	cluster.Await(s, "the garbage collector has caught up", func() bool { return !s.exists(stray) })
}

func (s subject) evict() {
	pod := &corev1.Pod{ObjectMeta: s.config(nil).ObjectMeta, Spec: corev1.PodSpec{
		SchedulerName: "nobody", Containers: []corev1.Container{{Name: "main", Image: cluster.Image("1")}},
	}}
	require.NoError(s, s.admin.Create(s.Context(), pod))
	pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	require.NoError(s, s.admin.Status().Update(s.Context(), pod))
	right := metav1.Preconditions{UID: ptr.To(pod.UID)}

	budget := &policyv1.PodDisruptionBudget{ObjectMeta: s.config(nil).ObjectMeta, Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: &metav1.LabelSelector{}, MinAvailable: ptr.To(intstr.FromInt32(1)),
	}}
	require.NoError(s, s.admin.Create(s.Context(), budget))
	cluster.Await(s, "the budget is counted", func() bool { return s.exists(budget) && budget.Status.ObservedGeneration > 0 })
	for _, verb := range []pass.Verb{pass.TryEvict, pass.Evict} {
		require.True(s, apierrors.HasStatusCause(call(s, pod, pass.Call{Verb: verb, Preconditions: right}), policyv1.DisruptionBudgetCause))
	}
	require.NoError(s, s.admin.Delete(s.Context(), budget))

	require.NoError(s, call(s, pod, pass.Call{Verb: pass.TryEvict, Preconditions: right}))
	require.True(s, apierrors.IsConflict(call(s, pod, pass.Call{Verb: pass.Evict, Preconditions: metav1.Preconditions{UID: ptr.To[types.UID]("other")}})))
	require.True(s, s.exists(pod))
	require.NoError(s, call(s, pod, pass.Call{Verb: pass.Evict, Preconditions: right}))
	require.False(s, s.exists(pod))
}

func (s subject) clusterScoped() {
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}
	require.NoError(s, call(s, role, pass.Call{Verb: pass.Create, Manager: "creator"}))
	require.NoError(s, call(s, role, pass.Call{Verb: pass.Delete, Preconditions: metav1.Preconditions{UID: ptr.To(role.UID)}}))
	require.False(s, s.exists(role))
}

func (s subject) unknown() {
	for _, verb := range []pass.Verb{0, pass.TryEvict + 1} {
		require.ErrorContains(s, call(s, s.config(nil), pass.Call{Verb: verb}), "unknown verb")
	}
	require.False(s, s.exists(s.config(nil)))

	stranger := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Stranger", "metadata": map[string]any{"name": "one"}}}
	require.True(s, meta.IsNoMatchError(s.send(pass.Call{Verb: pass.Create, Object: stranger, Manager: "creator"})))
}
