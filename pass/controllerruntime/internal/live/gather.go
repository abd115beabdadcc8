package live

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/internal/rbac"
)

// A Source has the objects.
type Source interface {
	// Open returns those of one kind. Its error may be a NoKindMatchError, an [rbac.Rule] or errUnwatched.
	Open(context.Context, *Kind, Need) (*Index, error)
	// IsNamespaced is for a custom kind. Its error may be a NoKindMatchError.
	IsNamespaced(context.Context, *Kind, Need) (bool, error)
}

// errUnwatched is for a kind that the operator neither caches nor may list, so that its objects are read by name.
var errUnwatched = errors.New("the kind is not watched")

// A Need is what one pass wants of a kind.
type Need struct {
	Owner client.Object
	// Namespace is one in which the operator should be able to list it.
	Namespace string
	// Wanted says that the pass cannot become ready without it.
	Wanted bool
}

// A Name is that of an object which a request lists.
type Name struct {
	Kind            *Kind
	Namespace, Name string
	// Use is what the pass does with it.
	Use Use
}

// A Use says why a pass looks for an object.
type Use int8

// The uses.
const (
	Wanted   Use = iota // it is a child
	Disabled            // it is a child that is to be pruned
	Kept                // it is a StatefulSet with a Keeper
	External            // it goes into a checksum
)

// A Query says what one pass has to see.
type Query struct {
	Owner client.Object
	Names []Name
	// MayHaveKept says that a StatefulSet which is not listed may have had a Keeper.
	MayHaveKept bool
}

// Found is the answer to a Query. Its objects are the cache's own.
type Found struct {
	Objects []runtime.Object
	// Lacking are the listed objects that are not among them, and Unwatched those of these whose kind has no watch.
	Lacking, Unwatched []Name
	// Denied has the kinds that the operator may not list.
	Denied []Denial
}

// A Denial is a kind whose objects cannot be seen.
type Denial struct {
	Kind *Kind
	Rule rbac.Rule
	// Blinds says that a Keeper would have to act without seeing its set's members.
	Blinds bool
}

// Gather finds the owner's objects, those that have the name of a child whoever they belong to, and what a Keeper reads.
func Gather(ctx context.Context, source Source, catalog *Catalog, q Query) (Found, error) {
	found, owner := Found{Objects: make([]runtime.Object, 0, 2*len(q.Names))}, key(q.Owner.GetNamespace(), q.Owner.GetName())
	var sets []string
	for _, name := range q.Names {
		if name.Use == Kept {
			sets = append(sets, key(name.Namespace, name.Name))
		}
	}
	hasKeeper := len(sets) > 0
	if q.MayHaveKept {
		sets = append(sets, unlistedSets(ctx, source, catalog, q)...)
	}
	for _, kind := range catalog.kinds {
		need, isListed := q.need(kind)
		need.Wanted = need.Wanted || kind.ofKeeper && hasKeeper
		if !kind.Named && !isListed && (!kind.ofKeeper || len(sets) == 0) {
			continue
		}
		index, err := source.Open(ctx, kind, need)
		if err != nil {
			if err := found.without(kind, q.Names, hasKeeper, err); err != nil {
				return Found{}, err
			}
			continue
		}
		if kind.Named || kind.ofKeeper {
			found.add(index.by(byOwner, owner))
		}
		if kind.GroupKind() == classes.GroupKind() {
			found.add(index.List())
		}
		for _, set := range sets {
			found.add(index.by(bySet, set))
		}
		found.addByName(index, kind, q)
	}
	return found, nil
}

// unlistedSets returns the owner's sets that are left out, whose records go with them.
func unlistedSets(ctx context.Context, source Source, catalog *Catalog, q Query) (sets []string) {
	kind := catalog.Find(StatefulSets.GroupKind())
	if kind == nil {
		return nil
	}
	need, _ := q.need(kind)
	index, err := source.Open(ctx, kind, need)
	if err != nil { // it comes again at the kind's own turn
		return nil
	}
	for _, object := range index.by(byOwner, key(q.Owner.GetNamespace(), q.Owner.GetName())) {
		set := object.(client.Object)
		if !slices.ContainsFunc(q.Names, func(n Name) bool {
			return n.Kind == kind && n.Name == set.GetName() && n.Namespace == set.GetNamespace()
		}) {
			sets = append(sets, key(set.GetNamespace(), set.GetName()))
		}
	}
	return sets
}

func (q *Query) need(kind *Kind) (need Need, isListed bool) {
	need = Need{Owner: q.Owner, Namespace: q.Owner.GetNamespace()}
	for _, name := range q.Names {
		if name.Namespace != "" && (need.Namespace == "" || name.Kind == kind && !isListed) {
			need.Namespace = name.Namespace
		}
		if name.Kind == kind {
			isListed, need.Wanted = true, need.Wanted || name.Use == Wanted
		}
	}
	return need, isListed
}

func (f *Found) add(objects []any) {
	for _, object := range objects {
		f.Objects = append(f.Objects, object.(runtime.Object))
	}
}

func (f *Found) addByName(index *Index, kind *Kind, q Query) {
	for _, name := range q.Names {
		if name.Kind != kind {
			continue
		}
		object, exists, _ := index.GetByKey(key(name.Namespace, name.Name)) // a store in memory does not fail
		switch {
		case !exists:
			f.Lacking = append(f.Lacking, name)
		case !kind.Named || q.Owner.GetUID() == "" || !metav1.IsControlledBy(object.(client.Object), q.Owner): // or it is there already
			f.Objects = append(f.Objects, object.(runtime.Object))
		}
	}
}

// without notes why a kind is left out, and returns an error that no pass can do without.
func (f *Found) without(kind *Kind, names []Name, hasKeeper bool, err error) error {
	var rule rbac.Rule
	switch {
	case meta.IsNoMatchError(err): // there is no object of a kind that the server lacks
	case errors.Is(err, errUnwatched):
		for _, name := range names {
			if name.Kind == kind {
				f.Lacking, f.Unwatched = append(f.Lacking, name), append(f.Unwatched, name)
			}
		}
	case !errors.As(err, &rule):
		return err
	case kind.Named || hasKeeper:
		f.Denied = append(f.Denied, Denial{kind, rule, kind.ofKeeper && hasKeeper})
	}
	return nil
}
