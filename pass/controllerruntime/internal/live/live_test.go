package live

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

var (
	ownerKind = schema.GroupKind{Group: "example.com", Kind: "App"}
	shop      = types.NamespacedName{Namespace: "prod", Name: "shop"}
)

func newCatalog() *Catalog {
	c := &Catalog{Owner: ownerKind}
	c.Add(StatefulSets, &appsv1.StatefulSet{})
	c.Add(ofConfig[0], &corev1.ConfigMap{})
	c.Complete(scheme.Scheme)
	return c
}

func in(namespace, name string, references ...metav1.OwnerReference) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, OwnerReferences: references}
}

// An object must wake the owner exactly if the owner's pass is shown it.
func TestWhatConcernsAnOwner(t *testing.T) {
	ours := metav1.OwnerReference{APIVersion: "example.com/v2", Kind: "App", Name: "shop"}
	namesake := metav1.OwnerReference{APIVersion: "other.com/v1", Kind: "App", Name: "shop"}
	marked := in("other", "x")
	marked.Annotations = map[string]string{"reconcilekit/child": "1;1;marked;App.example.com/prod/shop;old;test;;ConfigMap/other/x"}
	for name, row := range map[string]struct {
		object   client.Object
		concerns bool
	}{
		"a reference in any version":       {&corev1.ConfigMap{ObjectMeta: in("prod", "x", ours)}, true},
		"a reference to another group":     {&corev1.ConfigMap{ObjectMeta: in("prod", "x", namesake)}, false},
		"a reference in another namespace": {&corev1.ConfigMap{ObjectMeta: in("other", "x", ours)}, false},
		"the mark alone":                   {&corev1.ConfigMap{ObjectMeta: marked}, true},
		"a stranger with a child's name":   {&corev1.ConfigMap{ObjectMeta: in("prod", "config")}, true},
		"a stranger":                       {&corev1.ConfigMap{ObjectMeta: in("prod", "x")}, false},
		"an external Secret":               {&corev1.Secret{ObjectMeta: in("prod", "certificate")}, true},
		"a pod without a controller":       {&corev1.Pod{ObjectMeta: in("prod", "shop-a-0")}, true},
		"the pod of a longer name":         {&corev1.Pod{ObjectMeta: in("prod", "shop-a-b-0")}, false},
		"the record":                       {&appsv1.ControllerRevision{ObjectMeta: in("prod", "shop-a-reconcilekit")}, true},
		"a claim of a template with dash":  {&corev1.PersistentVolumeClaim{ObjectMeta: in("prod", "raft-log-shop-a-7")}, true},
		"another set's claim":              {&corev1.PersistentVolumeClaim{ObjectMeta: in("prod", "data-shop-b-0")}, false},
	} {
		t.Run(name, func(t *testing.T) {
			catalog, c := newCatalog(), fake.NewClientBuilder().WithObjects(row.object).Build()
			names := []Name{
				{catalog.Find(StatefulSets.GroupKind()), "prod", "shop-a", Kept},
				{catalog.Find(ofConfig[0].GroupKind()), "prod", "config", Wanted},
				{catalog.Find(ofConfig[1].GroupKind()), "prod", "certificate", External},
			}
			found, err := Gather(t.Context(), &Lister{Catalog: catalog, Client: c}, catalog, Query{Owner: &corev1.Pod{ObjectMeta: in("prod", "shop")}, Names: names})
			require.NoError(t, err)
			require.Equal(t, row.concerns, len(found.Objects) > 0)

			var waker Waker
			woken := false
			waker.Notify(func(owner types.NamespacedName) { woken = woken || owner == shop })
			waker.Listen(shop, "", names[:1])
			waker.Listen(shop, "", names)
			gvk, err := c.GroupVersionKindFor(row.object)
			require.NoError(t, err)
			waker.wake(catalog, catalog.Find(gvk.GroupKind()), relations{gvk.GroupKind(), ownerKind, true}, row.object)
			require.Equal(t, row.concerns, woken)

			waker.Forget(shop)
			require.Empty(t, waker.watchers)
			require.Empty(t, waker.listed)
		})
	}
}
