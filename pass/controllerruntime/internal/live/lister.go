package live

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/internal/rbac"
)

// A Lister is the Source for tests. It lists a whole kind for each pass, and then picks from it as from a cache.
type Lister struct {
	Catalog *Catalog
	Client  client.Client
	// All, if it is set, has every object and takes the place of the client's List.
	All func() []runtime.Object
}

// Open lists the kind in all namespaces.
func (l *Lister) Open(ctx context.Context, kind *Kind, need Need) (*Index, error) {
	objects, err := l.list(ctx, kind)
	if rule, missing := rbac.Missing(err); missing {
		return nil, rule
	} else if err != nil {
		return nil, err
	}
	index := newIndex(kind, l.Catalog.Owner, need.Owner.GetNamespace() != "")
	for _, object := range objects {
		if err := index.Add(object); err != nil {
			return nil, err
		}
	}
	return index, nil
}

// IsNamespaced says yes for a kind that the client's mapper lacks, since a fake client's is empty.
func (l *Lister) IsNamespaced(_ context.Context, kind *Kind, _ Need) (bool, error) {
	namespaced, err := apiutil.IsGVKNamespaced(kind.GroupVersionKind, l.Client.RESTMapper())
	if meta.IsNoMatchError(err) {
		return true, nil
	}
	return namespaced, err
}

func (l *Lister) list(ctx context.Context, kind *Kind) (objects []runtime.Object, err error) {
	if l.All != nil {
		for _, object := range l.All() {
			if gvk, _ := apiutil.GVKForObject(object, l.Client.Scheme()); gvk.GroupKind() == kind.GroupKind() {
				objects = append(objects, object)
			}
		}
		return objects, nil
	}
	gvk := kind.GroupVersion().WithKind(kind.Kind + "List")
	var list client.ObjectList = &unstructured.UnstructuredList{}
	if typed, err := l.Client.Scheme().New(gvk); err == nil {
		list = typed.(client.ObjectList)
	}
	list.GetObjectKind().SetGroupVersionKind(gvk)
	if err := l.Client.List(ctx, list); err != nil {
		return nil, err
	}
	return meta.ExtractList(list)
}
