package history

import (
	"slices"
	"strconv"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// This file defines what the record of a desired object holds, which is a stored format.

// Record returns the paths that a desired value sets, or nil if it amounts to absence. Typed and unstructured
// forms of a built-in kind give the same record.
func Record(at *plan.Cursor, desired any) *record.Node {
	if at.Ignored() {
		return nil
	}
	var children []*record.Node
	switch d := desired.(type) {
	case schema.Object:
		children = fieldRecords(at, d, nil)
	case []any:
		children = itemRecords(at, d)
	case *tree.Deferred:
		return d.Record
	}
	if len(children) == 0 && !at.RecordsLeaf(desired) {
		return nil
	}
	return record.New(at.Name, children)
}

// IsImplied reports whether a field is one of its item's keys, which the item's name in the record stands for.
// One with a default is recorded all the same, since it may be left out.
func IsImplied(f *schema.Field, name string, keys []string) bool {
	return f.Default == nil && slices.Contains(keys, name)
}

func fieldRecords(at *plan.Cursor, desired schema.Object, keys []string) []*record.Node {
	children := make([]*record.Node, 0, len(desired))
	var child plan.Cursor
	for name, value := range desired {
		if child = at.Child(name); value == nil || IsImplied(child.Field, name, keys) {
			continue
		}
		if node := Record(&child, value); node != nil {
			children = append(children, node)
		}
	}
	return children
}

// RecordsItems reports whether a list's record names its items. A dropped member of a closed list of scalars
// shows without one.
func RecordsItems(list *plan.Cursor, desired []any) bool {
	return list.IsKeyed() || !list.IsClosed(desired) || !plan.AllScalars(desired)
}

func itemRecords(list *plan.Cursor, desired []any) []*record.Node {
	if !RecordsItems(list, desired) {
		return nil
	}
	items := list.Items(desired)
	return slices.DeleteFunc(recordEach(&items), func(node *record.Node) bool { return node == nil })
}

// recordEach returns the record of each item, which is nil for one that is ignored.
func recordEach(items *plan.Items) []*record.Node {
	nodes := make([]*record.Node, len(items.Values))
	var at plan.Cursor
	for i, item := range items.Values {
		matching, isDeferred := item.(*tree.Deferred)
		switch at = items.At(i); {
		case at.Ignored():
		case isDeferred:
			nodes[i] = matching.Record
		case items.Keys != nil:
			object, _ := item.(schema.Object)
			nodes[i] = record.New(items.Keys[i], fieldRecords(&at, object, items.List.Key().Fields))
		default:
			nodes[i] = memberRecord(&at, item)
		}
	}
	return nodes
}

// memberRecord returns the record of a list item that has no key. It is named by a hash of the values that we
// set in it, so that it can be recognised in live whatever the server has added since.
func memberRecord(at *plan.Cursor, desired any) *record.Node {
	node := &record.Node{}
	// Where no addition is tolerated a dropped field shows without a record, but a new zero does not.
	if !at.Tolerance.IsExact() || keepsAZero(at.Field, at.Type, desired) {
		node = Record(at, desired)
	}
	node.Name = nameAs(at, desired, node)
	return node
}

func keepsAZero(f *schema.Field, t *schema.Type, value any) bool {
	if f.KeepsZero && t.IsZero(value) {
		return true
	}
	switch v := value.(type) {
	case schema.Object:
		for name, child := range v {
			if f, t := t.Child(name); keepsAZero(f, t, child) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return keepsAZero(schema.Member, t.Items(), item) })
	}
	return false
}

const memberPrefix = "#"

// nameAs returns the name that an item would have as a member with the paths of shape.
func nameAs(at *plan.Cursor, item any, shape *record.Node) string {
	sum := fingerprint(at, item, shape)
	if at.Tolerance.IsExact() {
		sum += shape.Digest()
	}
	return memberPrefix + strconv.FormatUint(sum>>18, 36)
}

// fingerprint hashes the parts of a value that shape names. A list's items count by their own records.
func fingerprint(at *plan.Cursor, value any, shape *record.Node) (sum uint64) {
	object, isObject := value.(schema.Object)
	switch {
	case at.Tolerance.IsExact() || !isObject && shape.IsLeaf():
		at.EachLeaf(value, func(leaf uint64) { sum += leaf })
		return sum
	case !isObject:
		return shape.Digest()
	}
	var child plan.Cursor
	for _, field := range shape.Children {
		child = at.Child(field.Name)
		sum += record.Entry(record.Hash(field.Name), fingerprint(&child, object[field.Name], field))
	}
	return sum
}
