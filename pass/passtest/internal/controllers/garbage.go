package controllers

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

func collectGarbage(c *client) bool {
	all := c.store.All()
	return slices.ContainsFunc(all, func(o pass.Object) bool { return !isUnseenSet(o) && collect(c, o) }) ||
		slices.ContainsFunc(all, func(o pass.Object) bool { return finalize(c, o) })
}

// isUnseenSet reports whether the StatefulSet controller has yet to finish its first sync of a set. If the set was
// made for an owner that is gone, that races with the garbage collector. The order that loses data is that the set
// adopts its pods and claims first, so that is the order here.
func isUnseenSet(object pass.Object) (unseen bool) {
	set, ok := object.(*appsv1.StatefulSet)
	return ok && set.Status.ObservedGeneration == 0
}

// collectUnseenSet is for a set that the StatefulSet controller gets no further with.
func collectUnseenSet(c *client, set *appsv1.StatefulSet) bool {
	return isUnseenSet(set) && collect(c, set)
}

// collect deletes an object whose owners are all gone or wait for it. One that has another owner loses only the
// references to those.
func collect(c *client, object pass.Object) bool {
	if object.GetDeletionTimestamp() != nil {
		return false
	}
	references := object.GetOwnerReferences()
	var dead []types.UID
	awaited := false
	for _, reference := range references {
		switch owner, resolved := ownerOf(c, object, reference); {
		case !resolved:
			return false
		case owner == nil:
			dead = append(dead, reference.UID)
		case waitsWith(owner, metav1.FinalizerDeleteDependents):
			dead, awaited = append(dead, reference.UID), true
		}
	}
	switch {
	case len(dead) == 0:
		return false
	case len(dead) < len(references):
		return removeOwners(c, object, dead...)
	}
	r := apiserver.Request{Call: pass.Call{Verb: pass.Delete, Object: object}}
	switch finalizers := object.GetFinalizers(); {
	case awaited && len(dependentsOf(c, object)) > 0, slices.Contains(finalizers, metav1.FinalizerDeleteDependents):
		r.Foreground = true
	case slices.Contains(finalizers, metav1.FinalizerOrphanDependents):
		r.Verb = pass.Orphan
	}
	return c.send(r)
}

// ownerOf looks for an owner as Kubernetes does, by kind and name in the dependent's namespace. It cannot resolve a
// kind that is not served, nor a namespaced owner of an object that has no namespace.
func ownerOf(c *client, dependent pass.Object, reference metav1.OwnerReference) (owner pass.Object, resolved bool) {
	key := apiserver.Key{Kind: schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind(), Name: reference.Name}
	exists, namespaced := c.server.Serves(key.Kind)
	if namespaced {
		key.Namespace = dependent.GetNamespace()
	}
	if owner = c.store.Lookup(key); owner != nil && owner.GetUID() == reference.UID {
		return owner, true
	}
	return nil, exists && namespaced == (key.Namespace != "")
}

// finalize does the work behind the finalizers of an orphaning and of a foreground deletion.
func finalize(c *client, owner pass.Object) bool {
	switch {
	case waitsWith(owner, metav1.FinalizerOrphanDependents):
		if dependents := dependentsOf(c, owner); len(dependents) > 0 {
			return slices.ContainsFunc(dependents, func(o pass.Object) bool { return removeOwners(c, o, owner.GetUID()) })
		}
		return removeFinalizer(c, owner, metav1.FinalizerOrphanDependents)
	case waitsWith(owner, metav1.FinalizerDeleteDependents):
		blocks := func(r metav1.OwnerReference) bool {
			return r.UID == owner.GetUID() && ptr.Deref(r.BlockOwnerDeletion, false)
		}
		return !slices.ContainsFunc(dependentsOf(c, owner), func(o pass.Object) bool { return slices.ContainsFunc(o.GetOwnerReferences(), blocks) }) &&
			removeFinalizer(c, owner, metav1.FinalizerDeleteDependents)
	}
	return false
}

func waitsWith(object pass.Object, finalizer string) (waits bool) {
	return object.GetDeletionTimestamp() != nil && slices.Contains(object.GetFinalizers(), finalizer)
}

func dependentsOf(c *client, owner pass.Object) []pass.Object {
	return slices.DeleteFunc(c.store.All(), func(o pass.Object) bool {
		return !slices.ContainsFunc(o.GetOwnerReferences(), func(r metav1.OwnerReference) bool { return r.UID == owner.GetUID() })
	})
}

func emptyNamespace(c *client, namespace *corev1.Namespace) bool {
	if namespace.DeletionTimestamp == nil {
		return false
	}
	content := slices.DeleteFunc(c.store.All(), func(o pass.Object) bool { return o.GetNamespace() != namespace.Name })
	if len(content) == 0 {
		return len(namespace.Finalizers) == 0 && c.delete(namespace)
	}
	return slices.ContainsFunc(content, func(o pass.Object) bool { return o.GetDeletionTimestamp() == nil && c.delete(o) })
}
