package live

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/pass/children"
)

const byOwner, bySet = "owner", "set"

// An Index has the objects of one kind. It points to those of the cache: a List would copy each, at least shallowly.
type Index struct {
	toolscache.Indexer
	relations
}

func newIndex(kind *Kind, owner schema.GroupKind, ownerIsNamespaced bool) *Index {
	r := relations{kind.GroupKind(), owner, ownerIsNamespaced}
	return &Index{relations: r, Indexer: toolscache.NewIndexer(toolscache.DeletionHandlingMetaNamespaceKeyFunc, toolscache.Indexers{
		byOwner: func(object any) (keys []string, _ error) {
			for _, owner := range r.owners(object.(client.Object)) {
				keys = append(keys, key(owner.Namespace, owner.Name))
			}
			return keys, nil
		},
		bySet: func(object any) (keys []string, _ error) {
			for _, set := range r.sets(object.(client.Object)) {
				keys = append(keys, key(object.(client.Object).GetNamespace(), set))
			}
			return keys, nil
		},
	})}
}

func key(namespace, name string) string { return toolscache.NewObjectName(namespace, name).String() }

func (x *Index) by(index, key string) []any {
	found, _ := x.ByIndex(index, key) // it fails only for an index that is not there
	return found
}

type relations struct {
	kind, owner       schema.GroupKind
	ownerIsNamespaced bool
}

// owners goes by name and not by UID, so that what was kept for an earlier owner of that name is found too.
func (r relations) owners(object client.Object) (owners []types.NamespacedName) {
	for _, reference := range object.GetOwnerReferences() {
		if reference.Kind == r.owner.Kind && schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).Group == r.owner.Group {
			owner := types.NamespacedName{Name: reference.Name}
			if r.ownerIsNamespaced {
				owner.Namespace = object.GetNamespace()
			}
			owners = append(owners, owner)
		}
	}
	if kind, owner, marked := children.OwnerOf(object); marked && kind == r.owner && (len(owners) == 0 || owners[0] != owner) {
		owners = append(owners, owner)
	}
	return owners
}

// sets returns the names that an object's StatefulSet may have. It goes by the object's name, since claims seldom have a
// controller, and pods and revisions have none while their set is replaced.
func (r relations) sets(object client.Object) (sets []string) {
	stem := object.GetName()[:max(strings.LastIndexByte(object.GetName(), '-'), 0)]
	switch r.kind {
	case pods.GroupKind(), revisions.GroupKind():
		if stem != "" {
			sets = append(sets, stem)
		}
	case claims.GroupKind(): // any of the dashes may be the one that ends the template's name
		for _, rest, found := strings.Cut(stem, "-"); found; _, rest, found = strings.Cut(rest, "-") {
			sets = append(sets, rest)
		}
	}
	return sets
}
