package specdiff

import (
	"maps"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconcilekit/reconcilekit/internal/record"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// readManagedFields returns root with what a field manager applied before and what others own, and whether
// applying desired would leave the manager owning what it does now.
func readManagedFields(root place, manager string, desired operand, live any) (_ place, sameOwnership bool) {
	entries, _ := schema.Lookup(live, "metadata", "managedFields").([]any)
	version, _ := typeMeta(desired.tree)
	var mine *record.Node
	var theirs []*record.Node
	for _, item := range entries {
		entry, _ := item.(schema.Object)
		fields, ok := entry["fieldsV1"].(schema.Object)
		reader := entryReader{typed: desired.typed}
		switch {
		case !ok || schema.Text(entry["subresource"]) == "status":
		case entry["manager"] != manager || entry["operation"] != "Apply" || schema.Text(entry["subresource"]) != "":
			theirs = append(theirs, reader.read(root, "", fields, nil))
		case version == "" || entry["apiVersion"] == version:
			mine = reader.read(root, "", fields, desired.tree)
			sameOwnership = !reader.differs
		}
	}
	root.mine, root.theirs, root.applied = mine, theirs, true
	return root, sameOwnership
}

// entryReader turns a managedFields entry into a record, and compares it with desired on the way.
type entryReader struct {
	typed   bool // desired is a Go struct, which sends some zeros that its tree leaves out
	differs bool
}

func (r *entryReader) read(at place, name string, owned schema.Object, desired any) *record.Node {
	atomic := at.typ.Atomic || at.typ.Kind == schema.Any
	if len(owned) == 0 && atomic {
		return record.New(name, nil)
	}
	list, isList := desired.([]any)
	for key := range owned {
		isList = isList || strings.HasPrefix(key, "k:") || strings.HasPrefix(key, "v:")
	}
	if isList {
		return record.New(name, r.items(at, owned, list))
	}
	object, _ := desired.(schema.Object)
	return record.New(name, r.fields(at, owned, object))
}

func (r *entryReader) fields(at place, owned, desired schema.Object) []*record.Node {
	var children []*record.Node
	for key, below := range owned {
		name, isField := strings.CutPrefix(key, "f:")
		child := at.child(name)
		if !isField || child.ignored || child.field.Skipped {
			continue
		}
		inner, _ := below.(schema.Object)
		node := r.read(child, name, inner, desired[name])
		if _, set := desired[name]; !set {
			if r.typed && sendsZero(child.field) && node.IsLeaf() {
				continue
			}
			r.differs = r.differs || node.IsLeaf() || child.field.Optional
		}
		children = append(children, node)
	}
	for name, value := range desired {
		if child := at.child(name); owned["f:"+name] == nil && claims(child, value) {
			r.differs = true
		}
	}
	return children
}

// sendsZero reports whether encoding/json writes a field even when it is zero.
func sendsZero(f *schema.Field) bool {
	return f.Required || !f.Optional && (f.Type.Kind == schema.Struct || f.Type.Kind >= schema.IntOrString && f.Type.Kind != schema.Bytes)
}

// claims reports whether applying a value surely makes its manager the owner of something.
func claims(at place, value any) bool {
	if value == nil || at.ignored || at.field.Skipped {
		return false
	}
	if object, ok := value.(schema.Object); ok && !at.presenceCounts(value) {
		for name, child := range object {
			if claims(at.child(name), child) {
				return true
			}
		}
		return false
	}
	return at.presenceCounts(value) || !at.typ.IsZero(value)
}

func (r *entryReader) items(at place, owned schema.Object, desired []any) []*record.Node {
	var children []*record.Node
	var keys []string
	var unowned map[string]any // desired items by key
	for _, key := range slices.Sorted(maps.Keys(owned)) {
		var identity any
		if len(key) < 2 || utiljson.Unmarshal([]byte(key[2:]), &identity) != nil {
			continue // "." stands for the list itself
		}
		if unowned == nil {
			keys = keysOf(at, identity)
			unowned = make(map[string]any, len(desired))
			for _, item := range desired {
				unowned[keyOf(at.typ.Items(), item, keys)] = item
			}
		}
		name := keyOf(at.typ.Items(), identity, keys)
		item, wanted := unowned[name]
		delete(unowned, name)
		itemAt := at.item(identity, none, 0)
		if itemAt.ignored {
			continue
		}
		r.differs = r.differs || !wanted
		if inner, _ := owned[key].(schema.Object); strings.HasPrefix(key, "k:") {
			children = append(children, r.read(itemAt, name, inner, item))
		} else {
			children = append(children, memberRecord(itemAt, identity))
		}
	}
	if unowned == nil {
		r.differs = r.differs || len(desired) > 0
	}
	for _, item := range unowned {
		r.differs = r.differs || !at.item(item, none, 0).ignored
	}
	return children
}

// keysOf returns the keys of a list, going by one item's identity in managedFields where they are not known.
func keysOf(list place, identity any) []string {
	object, isObject := identity.(schema.Object)
	switch {
	case !isObject:
		return []string{""}
	case list.listKeys() != nil:
		return list.listKeys()
	}
	return slices.Sorted(maps.Keys(object))
}
