package plan

import (
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/itemkey"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
)

// Cursor is all that holds at one path, whoever has set it.
type Cursor struct {
	Scope
	Name      string // of the field or map key
	Field     *schema.Field
	Type      *schema.Type
	Sensitive bool // its value must not be printed
	IsSecret  bool // it is the root of a Secret
}

// Root returns the cursor of a whole argument of type t.
func Root(t *schema.Type, rules []Rule) Cursor { return At(RootScope(t, rules), t) }

// At returns the cursor of a value that is no struct's field.
func At(scope Scope, t *schema.Type) Cursor {
	return Cursor{Scope: scope, Field: schema.Member, Type: t, Sensitive: t.Sensitive}
}

// Child returns the cursor of a field or map key.
func (c *Cursor) Child(name string) Cursor {
	f, t := c.Type.Child(name)
	sensitive := c.Sensitive || t.Sensitive || schema.HoldsSecrets(name, c.IsSecret)
	return Cursor{Scope: c.Scope.Field(name, t), Name: name, Field: f, Type: t, Sensitive: sensitive}
}

// Item returns the cursor of a list's item. It is the nth with its key, counting from 0.
func (c *Cursor) Item(item any, index, nth int) Cursor {
	t := c.Type.Items()
	return Cursor{Scope: c.Scope.Item(t, item, index, nth), Field: schema.Member, Type: t, Sensitive: c.Sensitive || t.Sensitive}
}

// Key returns what identifies the items of the list here.
func (c *Cursor) Key() itemkey.Key { return c.Scope.Key(c.Type) }

// IsKeyed reports whether the items of the list here have a key.
func (c *Cursor) IsKeyed() bool { return c.listKeys != nil || c.Type.Keys != nil }

// IsClosed reports whether the list or map here may have no members but the desired ones.
func (c *Cursor) IsClosed(value any) bool { return c.Closes(c.Type.For(value)) }

// ZeroIsValue reports whether the value here differs from absence even when it is zero or empty.
func (c *Cursor) ZeroIsValue(value any) bool {
	object, isObject := value.(schema.Object)
	return c.Field.Nullable && value != schema.Null ||
		c.Type.Kind == schema.Any && isObject && len(object) == 0 && !schema.IsPlainContainer(c.Name)
}

// RecordsLeaf reports whether a desired value is recorded even with nothing recorded below it.
func (c *Cursor) RecordsLeaf(desired any) bool {
	switch d := desired.(type) {
	case schema.Object:
		return c.ZeroIsValue(desired) || c.Field.KeepsZero && len(d) == 0
	case []any:
		return c.Field.Nullable || len(d) == 0 && c.Field.KeepsZero || len(d) > 0 && !c.IsKeyed()
	}
	return c.Field.Nullable || c.Field.KeepsZero || !c.Type.IsZero(desired)
}

// Reaches reports whether a rule with that effect leads to something in an object.
func (c *Cursor) Reaches(effect Effect, value any) bool {
	if !c.Expects(effect) {
		return false
	}
	object, _ := schema.Open(value).(schema.Object)
	for name, inner := range object {
		child := c.Child(name)
		_, isList := schema.Open(inner).([]any)
		if child.Has(effect) || child.Reaches(effect, inner) || isList && child.Expects(effect) {
			return true
		}
	}
	return false
}

// EachLeaf yields a hash of each scalar in value that has to be matched as it is, and of the fields that lead
// to it. Zeros are left out, since they may match absence. Records hold sums of these hashes.
func (c *Cursor) EachLeaf(value any, yield func(uint64)) { c.eachLeaf(value, 0, yield) }

func (c *Cursor) eachLeaf(value any, path uint64, yield func(uint64)) {
	if c.Has(Ignore | Equate) {
		return
	}
	var child Cursor
	switch v := value.(type) {
	case schema.Object:
		for name, inner := range v {
			if child = c.Child(name); !child.Field.Skipped {
				child.eachLeaf(inner, record.Entry(record.Hash(name), path), yield)
			}
		}
	case []any:
		items := Items{List: *c, Values: v}
		if _, byRepeat := c.ChoosesItems(); byRepeat {
			items = c.Items(v)
		}
		for i, item := range v {
			child = items.At(i)
			child.eachLeaf(item, path, yield)
		}
	default:
		if !c.Type.IsZero(value) {
			yield(record.Entry(record.Hash(c.Type.Canonical(value)), path))
		}
	}
}

// EachSpelling is [Cursor.EachLeaf] for a guess at which values are the very same: it also yields zeros and what
// is equated, and tells a list's positions apart. Its hashes are never stored.
func (c *Cursor) EachSpelling(value any, path uint64, yield func(uint64)) {
	if c.Ignored() {
		return
	}
	var child Cursor
	switch v := value.(type) {
	case schema.Object:
		for name, inner := range v {
			child = c.Child(name)
			child.EachSpelling(inner, record.Entry(record.Hash(name), path), yield)
		}
	case []any:
		for i, item := range v {
			child = c.Item(item, i, 0)
			child.EachSpelling(item, record.Entry(uint64(i)+1, path), yield)
		}
	default:
		if schema.IsScalar(value) {
			yield(record.Entry(record.Hash(c.Type.Canonical(value)), path))
		}
	}
}
