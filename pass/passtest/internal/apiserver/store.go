package apiserver

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/internal/builtin"
	"github.com/reconcilekit/reconcilekit/pass"
)

// A Key names an object.
type Key struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

// KeyOf names an object that states its kind.
func KeyOf(object pass.Object) Key {
	return Key{object.GetObjectKind().GroupVersionKind().GroupKind(), object.GetNamespace(), object.GetName()}
}

func (k Key) String() string { return k.Kind.Kind + " " + k.Name }

// Compare orders keys by kind, namespace and name.
func (k Key) Compare(other Key) int {
	return cmp.Or(compareKinds(k.Kind, other.Kind), strings.Compare(k.Namespace, other.Namespace), strings.Compare(k.Name, other.Name))
}

func compareKinds(a, b schema.GroupKind) int {
	return cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.Group, b.Group))
}

// A Change is what a watch reports. Old is nil for a new object, and New for one that is gone.
type Change struct {
	Key      Key
	Old, New pass.Object
}

// A Store holds objects in the order of their keys. Neither an object nor a list that it has handed out is ever
// changed, so readers share them. The zero Store is empty.
type Store struct {
	// Version counts the changes.
	Version int

	lists map[schema.GroupKind][]pass.Object
	kinds []schema.GroupKind
	byUID map[types.UID]pass.Object
}

// Kinds returns every kind that has ever had an object.
func (s *Store) Kinds() []schema.GroupKind { return s.kinds }

// OfKind returns the objects of one kind.
func (s *Store) OfKind(kind schema.GroupKind) []pass.Object { return s.lists[kind] }

// All returns every object.
func (s *Store) All() []pass.Object {
	all := make([]pass.Object, 0, len(s.byUID))
	for _, kind := range s.kinds {
		all = append(all, s.lists[kind]...)
	}
	return all
}

// Lookup returns an object, or nil.
func (s *Store) Lookup(key Key) pass.Object {
	if at, found := s.search(key); found {
		return s.lists[key.Kind][at]
	}
	return nil
}

// ByUID returns an object, or nil.
func (s *Store) ByUID(uid types.UID) pass.Object { return s.byUID[uid] }

// Clone returns a Store that later changes do not reach.
func (s *Store) Clone() *Store {
	return &Store{Version: s.Version, lists: maps.Clone(s.lists), kinds: s.kinds, byUID: maps.Clone(s.byUID)}
}

// Apply makes a change.
func (s *Store) Apply(change Change) {
	if s.lists == nil {
		s.lists, s.byUID = map[schema.GroupKind][]pass.Object{}, map[types.UID]pass.Object{}
	}
	kind := change.Key.Kind
	list, known := s.lists[kind]
	if !known {
		s.kinds = append(slices.Clone(s.kinds), kind)
		slices.SortFunc(s.kinds, compareKinds)
	}
	at, found := s.search(change.Key)
	before, after := list[:at], list[at:]
	if found {
		delete(s.byUID, list[at].GetUID())
		after = after[1:]
	}
	var added []pass.Object
	if change.New != nil {
		s.byUID[change.New.GetUID()] = change.New
		added = append(added, change.New)
	}
	s.lists[kind] = slices.Concat(before, added, after)
	s.Version++
}

func (s *Store) nextVersion() string { return strconv.Itoa(s.Version + 1) }

func (s *Store) search(key Key) (int, bool) {
	return slices.BinarySearchFunc(s.lists[key.Kind], key, func(o pass.Object, key Key) int {
		return cmp.Or(strings.Compare(o.GetNamespace(), key.Namespace), strings.Compare(o.GetName(), key.Name))
	})
}

// List returns the objects of a built-in type in one namespace, or for "" in all.
func List[T pass.Object](s *Store, namespace string) []T {
	var none T
	var list []T
	for _, object := range s.lists[builtin.KindOf(none)] {
		if typed, ok := object.(T); ok && (namespace == "" || object.GetNamespace() == namespace) {
			list = append(list, typed)
		}
	}
	return list
}

// Find returns an object of a built-in type, or nil.
func Find[T pass.Object](s *Store, namespace, name string) T {
	var none T
	typed, _ := s.Lookup(Key{builtin.KindOf(none), namespace, name}).(T)
	return typed
}
