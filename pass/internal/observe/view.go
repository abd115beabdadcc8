// Package observe holds what a pass knows: the objects from the cache, what the server has said of them since, and
// the answers to the pass's steps. Planners read it, and the executor adds to it.
package observe

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/isnil"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/identity"
)

// A View is all that one pass knows.
type View struct {
	Owner Owner
	Now   time.Time
	// All has the entries in the order in which they were first named.
	All []*Entry

	scheme *runtime.Scheme
	kinds  []*Kind // so few that a map would be slower
	table  index
	spare  []Entry          // allocated together
	stems  map[Key][]*Entry // by the name up to its last dash, once someone has asked
	byKind map[string][]*Entry
}

// New returns a view that has room for about size objects.
func New(owner pass.Object, scheme *runtime.Scheme, now time.Time, size int) (*View, error) {
	switch {
	case isnil.Pointer(owner):
		return nil, field.Required(field.NewPath("Owner"), "")
	case owner.GetName() == "":
		return nil, field.Required(field.NewPath("Owner", "metadata", "name"), "pass the owner as it is stored")
	}
	v := &View{Now: now, All: make([]*Entry, 0, size), scheme: scheme, table: newIndex(owner.GetNamespace(), size), spare: make([]Entry, size+1)}
	kind, err := v.KindOf(owner)
	if err != nil {
		return nil, field.Invalid(field.NewPath("Owner"), field.OmitValueType{}, err.Error())
	}
	v.Owner = Owner{Object: owner, Entry: v.allocate(kind, owner.GetNamespace(), owner.GetName())}
	v.Owner.Entry.offer(owner, kind)
	return v, nil
}

func (v *View) allocate(kind *Kind, namespace, name string) *Entry {
	if len(v.spare) == 0 {
		v.spare = make([]Entry, max(4, len(v.All)/2))
	}
	e := &v.spare[0]
	v.spare = v.spare[1:]
	e.Kind, e.Namespace, e.Name = kind, namespace, name
	return e
}

// KindOf names the kind of an object that is not nil.
func (v *View) KindOf(o pass.Object) (*Kind, error) {
	goType := reflect.TypeOf(o)
	for _, known := range v.kinds {
		if known.registered && known.goType == goType {
			return known, nil
		}
	}
	if goType.Kind() != reflect.Pointer {
		return nil, fmt.Errorf("a %T is no pointer", o)
	}
	gvk, err := identity.Kind(o, v.scheme)
	if err != nil {
		return nil, err
	}
	kind := v.kind(gvk, o)
	kind.registered = len(identity.Registered(o, v.scheme)) == 1 // only the Scheme's word holds for every object of the type
	return kind, nil
}

func (v *View) kind(gvk schema.GroupVersionKind, like pass.Object) *Kind {
	goType := goTypeOf(like)
	i := slices.IndexFunc(v.kinds, func(k *Kind) bool { return k.goType == goType && k.GroupVersionKind == gvk })
	if i < 0 {
		i, v.kinds = len(v.kinds), append(v.kinds, newKind(gvk, like))
	}
	return v.kinds[i]
}

// At returns the entry for an object, also for one that the cache lacks. It is read and written as this kind from now on.
func (v *View) At(kind *Kind, namespace, name string) *Entry {
	e := v.entry(kind, namespace, name)
	e.Kind = kind
	return e
}

func (v *View) entry(kind *Kind, namespace, name string) *Entry {
	slot := v.table.slot(kind.Name, namespace, name)
	if *slot != nil {
		return *slot
	}
	e := v.allocate(kind, namespace, name)
	*slot, e.Index, v.All = e, int32(len(v.All)), append(v.All, e)
	v.table.growFor(v.All)
	if v.stems != nil {
		v.addToStems(v.All[e.Index:])
	}
	return e
}

// Find returns nil for an object that nobody has named.
func (v *View) Find(key Key) *Entry { return *v.table.slot(key.Kind, key.Namespace, key.Name) }

// WithStem returns the entries of a kind whose name is the stem, a dash and a last part without one, as are the names
// of a StatefulSet's pods, claims and revisions. The index lets each of many sets find its own in constant time.
func (v *View) WithStem(kind *Kind, namespace, stem string) []*Entry {
	if v.stems == nil {
		v.stems = map[Key][]*Entry{}
		v.addToStems(v.All)
	}
	return v.stems[Key{kind.Name, namespace, stem}]
}

// addToStems takes neighbours with one stem together, which spares most of the hashing.
func (v *View) addToStems(entries []*Entry) {
	for len(entries) > 0 {
		key, n := stemOf(entries[0]), 1
		for n < len(entries) && stemOf(entries[n]) == key {
			n++
		}
		v.stems[key], entries = append(v.stems[key], entries[:n]...), entries[n:]
	}
}

// stemOf has no name for an object whose own has no dash.
func stemOf(e *Entry) Key {
	return Key{e.Kind.Name, e.Namespace, e.Name[:max(strings.LastIndexByte(e.Name, '-'), 0)]}
}

// CachedOfKind returns the entries that the cache had of the kind with this name.
func (v *View) CachedOfKind(name string) []*Entry {
	found, known := v.byKind[name]
	if known {
		return found
	}
	for _, e := range v.All {
		if e.Cached != nil && e.Kind.Name == name {
			found = append(found, e)
		}
	}
	if v.byKind == nil {
		v.byKind = map[string][]*Entry{}
	}
	v.byKind[name] = found
	return found
}
