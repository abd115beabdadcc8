// Package observe holds what a pass knows: the objects from the cache, what the server has said of them since, and
// the answers to the pass's steps. Planners read it, and the executor adds to it.
package observe

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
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
	// Most objects are in the owner's namespace. They are found by their name alone, which is a third of the hashing.
	byName    map[string]*Entry
	elsewhere map[Key]*Entry
	spare     []Entry          // allocated together
	stems     map[Key][]*Entry // by the name up to its last dash, once someone has asked
	byKind    map[string][]*Entry
}

// New returns a view that has room for about size objects.
func New(owner pass.Object, scheme *runtime.Scheme, now time.Time, size int) (*View, error) {
	switch {
	case isnil.Pointer(owner):
		return nil, field.Required(field.NewPath("Owner"), "")
	case owner.GetName() == "":
		return nil, field.Required(field.NewPath("Owner", "metadata", "name"), "pass the owner as it is stored")
	}
	v := &View{Now: now, All: make([]*Entry, 0, size), scheme: scheme, byName: make(map[string]*Entry, size), spare: make([]Entry, size+1)}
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
	key := Key{kind.Name, namespace, name}
	e, first := v.find(key)
	if e != nil {
		return e
	}
	e = v.allocate(kind, namespace, name)
	e.Index, v.All = len(v.All), append(v.All, e)
	v.index(e)
	switch {
	case namespace == v.Owner.Entry.Namespace:
		e.namesake, v.byName[name] = first, e
	case v.elsewhere != nil:
		v.elsewhere[key] = e
	default:
		v.elsewhere = map[Key]*Entry{key: e}
	}
	return e
}

// Find returns nil for an object that nobody has named.
func (v *View) Find(key Key) *Entry {
	e, _ := v.find(key)
	return e
}

// find also returns the first entry with that name in the owner's namespace.
func (v *View) find(key Key) (e, first *Entry) {
	if key.Namespace != v.Owner.Entry.Namespace {
		return v.elsewhere[key], nil
	}
	first = v.byName[key.Name]
	for e = first; e != nil && e.Kind.Name != key.Kind; {
		e = e.namesake
	}
	return e, first
}

// Add takes an object from the cache.
func (v *View) Add(kind *Kind, o pass.Object) {
	v.entry(kind, o.GetNamespace(), o.GetName()).offer(o, kind)
}

// AddAny takes an object or a whole list from the cache.
func (v *View) AddAny(given runtime.Object) error { return v.addAny(given, schema.GroupVersionKind{}) }

// addAny gives an item that does not state its kind that of its list.
func (v *View) addAny(given runtime.Object, ofList schema.GroupVersionKind) error {
	const partial = "PartialObjectMetadata"
	if isnil.Pointer(given) {
		return errors.New("is nil")
	}
	one, isObject := given.(pass.Object)
	if loose, ok := given.(runtime.Unstructured); !isObject || ok && loose.IsList() && strings.HasSuffix(given.GetObjectKind().GroupVersionKind().Kind, "List") {
		if !meta.IsListType(given) {
			return fmt.Errorf("a %T is neither an object nor a list", given)
		}
		itemKind := given.GetObjectKind().GroupVersionKind()
		itemKind.Kind = strings.TrimSuffix(itemKind.Kind, "List")
		return meta.EachListItem(given, func(item runtime.Object) error { return v.addAny(item, itemKind) })
	}
	kind, err := v.KindOf(one)
	if err == nil && kind.Kind == partial {
		err = errors.New("a PartialObjectMetadata needs the apiVersion and kind of the object")
	}
	if err != nil && ofList.Kind != "" && ofList.Kind != partial {
		kind, err = v.kind(ofList, one), nil
	}
	if err == nil {
		v.Add(kind, one)
	}
	return err
}

// WithStem returns the entries of a kind whose name is the stem, a dash and a last part without one, as are the names
// of a StatefulSet's pods, claims and revisions. The index lets each of many sets find its own in constant time.
func (v *View) WithStem(kind *Kind, namespace, stem string) []*Entry {
	if v.stems == nil {
		v.stems = map[Key][]*Entry{}
		for _, e := range v.All {
			v.index(e)
		}
	}
	return v.stems[Key{kind.Name, namespace, stem}]
}

func (v *View) index(e *Entry) {
	if v.stems == nil {
		return
	}
	if dash := strings.LastIndexByte(e.Name, '-'); dash > 0 {
		key := Key{e.Kind.Name, e.Namespace, e.Name[:dash]}
		v.stems[key] = append(v.stems[key], e)
	}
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
