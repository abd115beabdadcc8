package live

// This file finds out what controller-runtime does not tell: whether an informer could sync, and whether one is wanted.

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/internal/rbac"
)

// probe lists and watches as an informer would. An access review would be a POST, which a preview should not send.
func probe(ctx context.Context, reader metadata.Interface, resource schema.GroupVersionResource, namespace string) error {
	objects := reader.Resource(resource).Namespace(namespace)
	list, err := objects.List(ctx, metav1.ListOptions{Limit: 1})
	if err == nil {
		err = probeWatch(ctx, objects, list.ResourceVersion)
	}
	switch {
	case apierrors.IsForbidden(err):
		return rbac.Rule{Group: resource.Group, Resource: resource.Resource, Verbs: "list;watch", Namespace: namespace}
	case apierrors.IsNotFound(err): // the mapper remembers a CRD that has been deleted
		return &meta.NoResourceMatchError{PartialResource: resource}
	}
	return err
}

func probeWatch(ctx context.Context, objects metadata.ResourceInterface, version string) error {
	events, err := objects.Watch(ctx, metav1.ListOptions{ResourceVersion: version})
	if err == nil {
		events.Stop()
	}
	return err
}

// isUncached reports whether the operator keeps a kind's content out of its cache, as the client's DisableFor does.
// Under a context that has ended, only a read that is meant for the server fails with that context's error.
func isUncached(ctx context.Context, c cluster.Cluster, kind *Kind, namespace string, forbidden bool) bool {
	object := kind.New()
	switch object.(type) {
	case *metav1.PartialObjectMetadata:
		return true
	case runtime.Unstructured: // the client reads those from the server by default, which says nothing of this kind
		return false
	}
	if kind.ofKeeper { // a Keeper needs whole objects
		return false
	}
	ended, end := context.WithCancel(ctx)
	end()
	err := c.GetClient().Get(ended, client.ObjectKey{Namespace: namespace, Name: "any"}, object)
	if forbidden && apierrors.IsTimeout(err) { // the read has started an informer that cannot sync
		_ = c.GetCache().RemoveInformer(ctx, object) // it fails only for a kind that the scheme lacks
	}
	return errors.Is(err, context.Canceled)
}
