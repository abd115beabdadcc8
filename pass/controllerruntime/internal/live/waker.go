package live

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Waker maps a changed object to the owners that have to look at it. An object that has neither their reference nor
// their mark, such as a pod of their set or a user's certificate, is mapped by the names that they last listed.
type Waker struct {
	mu       sync.RWMutex
	queues   []func(types.NamespacedName)
	listed   map[types.NamespacedName]map[string][]Name // by owner and set of children
	watchers map[Name][]types.NamespacedName            // an owner is there once for each time that it lists the name
}

// Notify adds a queue.
func (w *Waker) Notify(enqueue func(owner types.NamespacedName)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queues = append(w.queues, enqueue)
}

// Listen has the names wake the owner, in place of those that it had for this set of children. It has to come before the
// objects are read, or a change between the two would be lost.
func (w *Waker) Listen(owner types.NamespacedName, set string, names []Name) {
	w.mu.RLock()
	known := len(w.queues) == 0 || slices.Equal(w.listed[owner][set], names)
	w.mu.RUnlock()
	if known {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.listed == nil {
		w.listed, w.watchers = map[types.NamespacedName]map[string][]Name{}, map[Name][]types.NamespacedName{}
	}
	if w.listed[owner] == nil {
		w.listed[owner] = map[string][]Name{}
	}
	w.drop(owner, w.listed[owner][set])
	w.listed[owner][set] = names
	for _, name := range names {
		name = watched(name)
		w.watchers[name] = append(w.watchers[name], owner)
	}
}

// Forget is for an owner that is gone.
func (w *Waker) Forget(owner types.NamespacedName) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, names := range w.listed[owner] {
		w.drop(owner, names)
	}
	delete(w.listed, owner)
}

// watched leaves of a name's use only whether the members of a set count too.
func watched(name Name) Name {
	if name.Use != Kept {
		name.Use = Wanted
	}
	return name
}

func (w *Waker) drop(owner types.NamespacedName, names []Name) {
	for _, name := range names {
		name = watched(name)
		i := slices.Index(w.watchers[name], owner)
		if w.watchers[name] = slices.Delete(w.watchers[name], i, i+1); len(w.watchers[name]) == 0 {
			delete(w.watchers, name)
		}
	}
}

func (w *Waker) wake(catalog *Catalog, kind *Kind, r relations, object client.Object) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	namespace, name := object.GetNamespace(), object.GetName()
	owners := slices.Concat(r.owners(object), w.watchers[Name{kind, namespace, name, Wanted}], w.watchers[Name{kind, namespace, name, Kept}])
	for _, set := range r.sets(object) {
		owners = append(owners, w.watchers[Name{catalog.Find(StatefulSets.GroupKind()), namespace, set, Kept}]...)
	}
	for _, enqueue := range w.queues {
		for _, owner := range owners {
			enqueue(owner)
		}
	}
}
