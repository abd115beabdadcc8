package passtest_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

// owned returns a ConfigMap whose UID is its name, and whose owners are other such ConfigMaps.
func owned(name string, blocks bool, owners ...string) *corev1.ConfigMap {
	object := &corev1.ConfigMap{ObjectMeta: shop.Named(name)}
	object.UID = types.UID(name)
	for _, owner := range owners {
		object.OwnerReferences = append(object.OwnerReferences,
			metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: owner, UID: types.UID(owner), BlockOwnerDeletion: &blocks})
	}
	return object
}

func TestGarbageCollection(t *testing.T) {
	held := func(c *corev1.ConfigMap) { c.Finalizers = []string{"example.com/hold"} }
	for _, tt := range []struct {
		name       string
		dependents []pass.Object
		cascade    metav1.DeletionPropagation
		want       map[string]int // what is left, with its number of owners
	}{
		{"dependents follow", []pass.Object{owned("b", true, "a"), owned("c", true, "b")}, background, map[string]int{}},
		{"a living owner keeps one", []pass.Object{owned("b", true, "a", "c"), owned("c", true)}, background, map[string]int{"b": 1, "c": 0}},
		{"orphans lose the reference", []pass.Object{owned("b", true, "a"), owned("c", true, "b")}, orphan, map[string]int{"b": 0, "c": 1}},
		{"a blocking dependent holds the owner", []pass.Object{with(owned("b", true, "a"), held)}, foreground, map[string]int{"a": 0, "b": 1}},
		{"and so does its own", []pass.Object{owned("b", true, "a"), with(owned("c", true, "b"), held)}, foreground, map[string]int{"a": 0, "b": 1, "c": 1}},
		{"another does not", []pass.Object{with(owned("b", false, "a"), held)}, foreground, map[string]int{"b": 1}},
		{"an owner in another namespace is none", []pass.Object{owned("b", true), with(owned("c", true, "b"), func(c *corev1.ConfigMap) { c.Namespace = "other" })},
			background, map[string]int{"b": 0}},
		{"an owner of an unknown kind may exist", []pass.Object{with(owned("b", true, "x"), func(c *corev1.ConfigMap) { c.OwnerReferences[0].APIVersion = "example.com/v1" })},
			background, map[string]int{"b": 1}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			c := newCluster(t, append(tt.dependents, owned("a", false))...)
			c.Delete(owned("a", false), tt.cascade)
			rest(t, c)
			left := map[string]int{}
			for _, object := range passtest.List[*corev1.ConfigMap](c) {
				left[object.Name] = len(object.OwnerReferences)
			}
			require.Equal(t, tt.want, left)
		})
	}
}

func TestADependentThatComesAfterTheOrphaningIsCollected(t *testing.T) {
	c := newCluster(t, owned("a", true), owned("b", true, "a"))
	c.Delete(owned("a", true), orphan)
	require.True(t, c.Step())
	require.Equal(t, []string{"a", "b"}, names[*corev1.ConfigMap](c), "the first step only frees b")
	require.True(t, c.Step())
	c.Create(owned("late", true, "a"))
	rest(t, c)
	require.Equal(t, []string{"b"}, names[*corev1.ConfigMap](c))
}

func TestASetOfADeadOwnerTakesWhatItAdoptsAlong(t *testing.T) {
	set := shop.StatefulSet()
	c := newCluster(t, set)
	rest(t, c)
	c.Delete(set, orphan)
	rest(t, c)
	set.OwnerReferences = owned("db", true, "gone").OwnerReferences
	set.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: "Delete"}
	c.Create(set)
	rest(t, c)
	require.Equal(t, []string{"app", "ssd"}, names[pass.Object](c))
}

func TestANamespaceTakesItsContentAlong(t *testing.T) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: shop.Namespace}}
	c := newCluster(t, namespace, shop.StatefulSet())
	rest(t, c)
	c.Delete(namespace, background)
	require.True(t, apierrors.HasStatusCause(c.Send(pass.Call{Verb: pass.Create, Object: shop.Config("a")}), corev1.NamespaceTerminatingCause))
	require.Len(t, passtest.List[*appsv1.StatefulSet](c), 1)
	rest(t, c)
	require.Equal(t, []string{"ssd"}, names[pass.Object](c))
}
