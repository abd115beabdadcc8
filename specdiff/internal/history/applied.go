package history

import (
	"maps"
	"slices"
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/itemkey"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// Apply describes a server-side apply.
type Apply struct {
	Manager    string
	APIVersion string // of desired, if it has one
	Typed      bool   // desired is a Go struct, which sends some zeros that its tree leaves out
	Builtin    bool
	Entries    []Entry // live's
}

// own returns the manager's Apply entry, and whether it has one in any version.
func (a *Apply) own() (fields schema.Object, usable, exists bool) {
	for i := range a.Entries {
		if e := &a.Entries[i]; e.isApplyBy(a.Manager) {
			if exists = true; a.APIVersion == "" || e.apiVersion == a.APIVersion {
				fields, usable = e.owned()
			}
		}
	}
	return fields, usable, exists
}

// apply is what the entry shows beside the paths.
type apply struct {
	typed  bool
	atomic map[*record.Node]bool     // the values that are replaced whole
	zeros  map[*record.Node]bool     // those for which desired spells out a zero that the server fills
	keys   map[*record.Node][]string // of the lists whose type does not say that they have any
}

// Read returns what the manager applied before and what others own, and whether applying desired would leave
// the manager owning what it does now. Desired is a tree that has not been normalized.
func (a *Apply) Read(root *plan.Cursor, desired, live any) (_ Cursor, sameOwnership bool) {
	h := Cursor{apply: &apply{a.Typed, map[*record.Node]bool{}, map[*record.Node]bool{}, map[*record.Node][]string{}}}
	var others []schema.Object
	for i := range a.Entries {
		e := &a.Entries[i]
		if e.subresource == "status" || e.isApplyBy(a.Manager) {
			continue
		}
		if fields, ok := e.owned(); ok {
			var reader entryReader
			others, h.Others = append(others, fields), append(h.Others, Other{Owner: e.manager, Node: reader.read(root, fields, nil, nil)})
		}
	}
	fields, usable, exists := a.own()
	if !usable {
		// An apply that claims nothing leaves no entry. In a cache that strips them, only an empty object shows that.
		isStored := schema.Lookup(live, "metadata", "resourceVersion") != nil || schema.Lookup(live, "metadata", "uid") != nil
		return h, !exists && isStored && !claims(root, desired) && (len(a.Entries) > 0 || holdsOnlyDefaults(root, "", live))
	}
	reader := entryReader{apply: h.apply, builtin: a.Builtin}
	h.Owned, h.State = reader.read(root, fields, desired, others), Changed
	return h, !reader.differs
}

func holdsOnlyDefaults(at *plan.Cursor, parentName string, live any) bool {
	object, _ := schema.Open(live).(schema.Object)
	for name, value := range object {
		child := at.Child(name)
		_, isObject := schema.Open(value).(schema.Object)
		if !child.Field.IsDefault(object, value) && !schema.IsServerKey(parentName, name) && (!isObject || !holdsOnlyDefaults(&child, at.Name, value)) {
			return false
		}
	}
	return true
}

// entryReader turns an entry into a record. For the manager's own it compares that with desired on the way.
type entryReader struct {
	*apply  // nil for another's entry
	builtin bool
	differs bool
	depth   int
}

// read reads the fields that are owned at one path. Others are what the other managers own there.
func (r *entryReader) read(at *plan.Cursor, owned schema.Object, desired any, others []schema.Object) *record.Node {
	if _, isProven := desired.(*tree.Deferred); isProven {
		return record.New(at.Name, nil) // it has the paths that are owned, and the walker passes over it
	}
	if r.depth++; r.depth > tree.MaxDepth {
		owned, r.differs = nil, true
	}
	defer func() { r.depth-- }()
	if len(owned) == 0 && r.isAtomic(at, desired, others) {
		node := record.New(at.Name, nil)
		if r.apply != nil {
			r.atomic[node] = true
		}
		return node
	}
	list, isList := desired.([]any)
	for key := range owned {
		isList = isList || strings.HasPrefix(key, "k:") || strings.HasPrefix(key, "v:")
	}
	if isList {
		return r.list(at, owned, list, others)
	}
	object, _ := desired.(schema.Object)
	return record.New(at.Name, r.fields(at, owned, object, others))
}

// isAtomic judges a value that is owned with nothing below it. A custom resource's definition decides that
// whatever its Go type says, and an entry that names no member although desired has some gives it away.
func (r *entryReader) isAtomic(at *plan.Cursor, desired any, others []schema.Object) bool {
	if r.builtin && at.Type.Kind != schema.Any {
		return at.Type.Atomic
	}
	if r.depth == 2 && at.Name == "spec" && at.Type.IsZero(desired) {
		return false // it is only empty
	}
	othersOwnMembers := slices.ContainsFunc(others, func(owned schema.Object) bool { return len(owned) > 0 })
	return !othersOwnMembers && (at.Type.Atomic || at.Type.Kind == schema.Any || !schema.IsScalar(desired) && claims(at, desired))
}

func descend(others []schema.Object, key string) (below []schema.Object) {
	for _, owned := range others {
		if inner, ok := owned[key].(schema.Object); ok {
			below = append(below, inner)
		}
	}
	return below
}

func (r *entryReader) fields(at *plan.Cursor, owned, desired schema.Object, others []schema.Object) []*record.Node {
	var children []*record.Node
	var child plan.Cursor
	for key, below := range owned {
		name, isField := strings.CutPrefix(key, "f:")
		if child = at.Child(name); !isField || child.Ignored() || child.Field.Skipped {
			continue
		}
		inner, _ := below.(schema.Object)
		value, isSet := desired[name]
		node := r.read(&child, inner, value, descend(others, key))
		switch {
		case r.apply == nil:
		case isSet:
			r.zeros[node] = value == nil || child.Field.Filled() && child.Type.IsZero(value)
		case !r.typed || !child.Field.SentWhenZero() || !node.IsLeaf():
			r.differs = r.differs || node.IsLeaf() || child.Field.Nullable
		}
		children = append(children, node)
	}
	for name, value := range desired {
		if _, isOwned := owned["f:"+name]; !isOwned {
			child = at.Child(name)
			r.differs = r.differs || claims(&child, value)
		}
	}
	return children
}

// claims reports whether applying a value surely makes its manager the owner of something.
func claims(at *plan.Cursor, value any) bool {
	if value == nil || at.Ignored() || at.Field.Skipped {
		return false
	}
	object, isObject := value.(schema.Object)
	if !isObject || at.ZeroIsValue(value) && (!at.Type.Resource || at.Name != "") {
		return at.ZeroIsValue(value) || !at.Type.IsZero(value)
	}
	var child plan.Cursor
	for name, inner := range object {
		if child = at.Child(name); claims(&child, inner) {
			return true
		}
	}
	return false
}

func (r *entryReader) list(at *plan.Cursor, owned schema.Object, desired []any, others []schema.Object) *record.Node {
	var children []*record.Node
	var key itemkey.Key
	var unowned map[string]any // desired items by key
	for _, element := range slices.Sorted(maps.Keys(owned)) {
		identity := identityOf(element)
		if identity == nil {
			continue
		}
		if unowned == nil {
			key, unowned = keyOf(at, identity, desired), make(map[string]any, len(desired))
			for _, item := range desired {
				unowned[key.Text(item)] = item
			}
			r.differs = r.differs || len(unowned) < len(desired) // of two with one name, only one can be held against the entry
		}
		name := key.Text(identity)
		item, wanted := unowned[name]
		delete(unowned, name)
		itemAt := at.Item(identity, -1, 0)
		if itemAt.Ignored() {
			continue
		}
		r.differs = r.differs || !wanted
		if inner, _ := owned[element].(schema.Object); strings.HasPrefix(element, "k:") {
			itemAt.Name = name
			children = append(children, r.read(&itemAt, inner, item, descend(others, element)))
		} else {
			children = append(children, memberRecord(&itemAt, identity))
		}
	}
	if unowned == nil {
		r.differs = r.differs || len(desired) > 0
	}
	for _, item := range unowned {
		itemAt := at.Item(item, -1, 0)
		r.differs = r.differs || !itemAt.Ignored()
	}
	node := record.New(at.Name, children)
	if r.apply != nil && !at.IsKeyed() && len(key.Fields) > 0 && key.Fields[0] != "" {
		r.keys[node] = key.Fields
	}
	return node
}

// identityOf returns the key or the value by which an entry names an item, or nil: "." is the list itself.
func identityOf(element string) any {
	if !strings.HasPrefix(element, "k:") && !strings.HasPrefix(element, "v:") {
		return nil
	}
	return decodeFields(element[len("k:"):])
}

// keyOf returns the key of a list, going by one item's identity where it is not known. A part that a desired item
// leaves to its default, which is not known either, is then left out.
func keyOf(list *plan.Cursor, identity any, desired []any) itemkey.Key {
	object, isObject := identity.(schema.Object)
	switch {
	case !isObject:
		return itemkey.Of(list.Type, []string{""})
	case list.IsKeyed():
		return list.Key()
	}
	fields := slices.Sorted(maps.Keys(object))
	given := slices.DeleteFunc(slices.Clone(fields), func(name string) bool {
		return slices.ContainsFunc(desired, func(item any) bool { return schema.Lookup(item, name) == nil })
	})
	if len(given) > 0 {
		fields = given
	}
	return itemkey.Of(list.Type, fields)
}
