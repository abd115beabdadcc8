package stories_test

import (
	"cmp"
	"context"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

// A lab is the stories.Cluster of one story on a real server.
type lab struct {
	*site
	t          testing.TB
	operator   account
	namespaces []string
	kinds      []schema.GroupVersionKind // only those that the story has used are listed
	objects    []pass.Object             // as they were last listed, or nil after a write
	writes     int                       // the operator's
	ahead      time.Duration
	faults     []*fault
	volumes    map[string]bool
}

func (s *site) newLab(t testing.TB, operator account) *lab {
	return &lab{site: s, t: t, operator: operator, volumes: map[string]bool{}, kinds: []schema.GroupVersionKind{ownerKind}}
}

func (l *lab) Namespace() string {
	var name string
	// This runs after the namespace's deletion, when no controller can make the pods again.
	l.t.Cleanup(func() {
		require.NoError(l.t, l.admin.DeleteAllOf(context.Background(), &corev1.Pod{}, client.InNamespace(name), client.GracePeriodSeconds(0)))
		require.NoError(l.t, client.IgnoreNotFound(l.admin.Delete(context.Background(), &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}})))
	})
	name = l.site.Namespace(l.t)
	l.namespaces = append(l.namespaces, name)
	return name
}

// use notes that an object is about to be written, so that its kind is listed, with what its controller makes.
func (l *lab) use(object pass.Object) {
	l.objects = nil
	kind, err := l.admin.GroupVersionKindFor(object)
	require.NoError(l.t, err)
	pods, apps := corev1.SchemeGroupVersion.WithKind("Pod"), appsv1.SchemeGroupVersion
	for _, used := range append([]schema.GroupVersionKind{kind}, map[string][]schema.GroupVersionKind{
		"StatefulSet": {pods, corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"), apps.WithKind("ControllerRevision")},
		"Deployment":  {pods, apps.WithKind("ReplicaSet")},
		"Job":         {pods},
	}[kind.Kind]...) {
		if !slices.Contains(l.kinds, used) && used.Kind != "ResourceQuota" && used.Kind != "PriorityClass" {
			l.kinds = append(l.kinds, used)
		}
	}
}

func (l *lab) Objects() []pass.Object {
	if l.objects == nil {
		class := shop.Class()
		class.UID, class.ResourceVersion = "class", "1"
		l.objects = []pass.Object{class}
		for _, kind := range l.kinds {
			for _, namespace := range l.namespaces {
				l.objects = append(l.objects, l.list(kind, namespace)...)
			}
		}
	}
	return l.objects
}

// list also serves a test that has been given up, so that it can show its end.
func (l *lab) list(kind schema.GroupVersionKind, namespace string) (objects []pass.Object) {
	var only pass.Object
	switch kind.Kind {
	case ownerKind.Kind:
		only = &shop.App{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "app"}}
	case "ClusterRole":
		only = &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	}
	if only != nil {
		return map[bool][]pass.Object{true: {only}}[l.Get(only)]
	}
	list, err := l.admin.Scheme().New(kind.GroupVersion().WithKind(kind.Kind + "List"))
	require.NoError(l.t, err)
	require.NoError(l.t, l.admin.List(l.t.Context(), list.(client.ObjectList), client.InNamespace(namespace)))
	require.NoError(l.t, meta.EachListItem(list, func(o runtime.Object) error { objects = append(objects, o.(pass.Object)); return nil }))
	slices.SortFunc(objects, func(a, b pass.Object) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return objects
}

var lacksPermission = regexp.MustCompile(`User ".*" cannot|cannot set (an ownerRef|blockOwnerDeletion)`)

func (l *lab) Send(call pass.Call) error {
	writes := passtest.Request{Call: call}.Writes()
	if writes {
		l.use(call.Object)
	}
	err := cluster.Send(l.t.Context(), l.operator)(call)
	if apierrors.IsForbidden(err) && !l.operator.mayBeForbidden {
		require.NotRegexp(l.t, lacksPermission, err.Error(), "the documented rules do not suffice for %s", call.Reason)
	}
	if writes && err == nil {
		l.writes++
	}
	return err
}

func (l *lab) Get(object pass.Object) bool {
	l.t.Helper()
	fresh := reflect.New(reflect.TypeOf(object).Elem()) // a decoder would keep what the server no longer has
	err := l.admin.Get(l.t.Context(), client.ObjectKeyFromObject(object), fresh.Interface().(client.Object))
	require.NoError(l.t, client.IgnoreNotFound(err))
	if err == nil {
		reflect.ValueOf(object).Elem().Set(fresh.Elem())
	}
	return err == nil
}

func (l *lab) Create(object pass.Object) {
	l.t.Helper()
	l.use(object)
	if object.GetNamespace() == "" {
		l.create(l.t, object)
		return
	}
	require.NoError(l.t, l.admin.Create(l.t.Context(), object))
	if quota, ok := object.(*corev1.ResourceQuota); ok {
		l.Await(func() bool { return l.Get(quota) && len(quota.Status.Used) == len(quota.Spec.Hard) })
	}
}

func (l *lab) Edit(object pass.Object, edit func()) {
	l.t.Helper()
	require.True(l.t, l.Get(object))
	before := object.DeepCopyObject().(client.Object)
	edit()
	l.use(object)
	require.NoError(l.t, l.admin.Patch(l.t.Context(), object, client.MergeFrom(before)))
}

func (l *lab) Delete(object pass.Object, cascade metav1.DeletionPropagation) {
	l.t.Helper()
	l.use(object)
	require.NoError(l.t, l.admin.Delete(l.t.Context(), object.DeepCopyObject().(client.Object), client.PropagationPolicy(cascade)))
}

func (l *lab) Now() time.Time           { return time.Now().Add(l.ahead) }
func (l *lab) Advance(by time.Duration) { l.ahead += by }
