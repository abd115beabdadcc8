// Package schema says what Kubernetes means by a field: how its list is keyed, whether order counts, what
// the server fills in, what it refuses to change.
//
// The shape of a type comes from reflection or from an OpenAPI schema. Its meaning comes from the tables in
// the files named table_*.go, one of them generated from upstream's markers. A [Type] never changes once
// it has been returned.
package schema

import (
	"slices"
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

// Object is a JSON object.
type Object = map[string]any

// Kind is the shape of a value, and for a scalar how it is compared.
type Kind uint8

// The kinds of value.
const (
	Any Kind = iota // not known
	Struct
	Map
	List
	String
	Bool
	Number
	IntOrString
	Quantity
	Duration
	Time
	Bytes
)

// Order says whether the order of a list's items has meaning.
type Order uint8

// The meanings of order.
const (
	Ordered Order = iota
	Unordered
	OrderedByReference // env: only when a value refers to another of its variables, or a name is repeated
)

// Type describes a value.
type Type struct {
	Kind Kind
	Name string // of a built-in struct, such as "core/v1.PodSpec"

	Fields   []*Field // of a Struct, sorted by name
	Resource bool     // a whole API object, with metadata of its own
	Loose    bool     // it may have fields beside Fields, or spellings beside Go's
	// Rewrite does to an object what the server does on receiving it, and Discard drops from a desired
	// object what would not be kept.
	Rewrite, Discard func(Object)
	// Amend returns what else has to change for the server to take a merged object, or to store it as it
	// would a new one.
	Amend func(desired, live, merged Object) []Amendment
	// MakeRoom drops from a base what an override leaves no room for, beyond what Linked says. Before is that base
	// as it was until the override's removals.
	MakeRoom func(before, base, override Object)
	// Linked are those of Fields whose value depends on a sibling, or excludes one.
	Linked    []*Field
	byName    fieldIndex
	rewritten string // the name of the field that is Rewritten

	Elem  *Type    // of a List or Map
	Keys  []string // the fields that identify a list's item
	Order Order
	// SpareKeys identify an item whose only key is empty.
	SpareKeys []string
	// OverrideKeys are the dotted paths that identify an item of an Additive list. After a = comes what
	// absence stands for.
	OverrideKeys []string
	// UniqueName returns an item's name where, whatever their keys, no two items can have it.
	UniqueName func(item any) (name string, unique bool)
	// SpareName returns a name for an item that has none, in a list where only an item that is alone may lack one.
	SpareName func(item any) string

	Atomic    bool // it has one writer, who sets all of it
	Shared    bool // atomic, but Kubernetes or a common platform adds members
	Refilled  bool // and does so again within every write
	Exact     bool // an added field, at any depth, changes its meaning
	Rounded   bool // a Quantity that the server rounds up to a thousandth
	Sensitive bool // it must not be printed
	Raw       bool // what it holds beside its known fields is stored as it is sent, nulls included
	NullItems bool // a List whose items may be null
	Additive  bool // atomic, but one who overrides it expects to add members

	transitions []transition // of a custom resource's value
}

// An Amendment sets the value at a path of field names, or removes it if that is nil.
type Amendment struct {
	Path  []string
	Value any
}

// Field describes a field of a struct.
type Field struct {
	Name  string
	Type  *Type
	Index []int // in the Go struct, if there is one

	Nullable  bool // absent and zero differ, as with a Go pointer
	Required  bool // its schema requires it, or its Go field is serialised even when zero
	OmitsZero bool // its Go field has the JSON option omitzero
	Quoted    bool // or the option string
	ZeroIsSet bool // a Go zero is a value, and not its absence
	KeepsZero bool // the server stores a zero, although a Go client may drop it
	KeepsNull bool // and a null
	Skipped   bool // never compared or written
	Kept      bool // never removed
	Consulted bool // a table row of its struct reads it
	Rewritten bool // where it is set, the parent's Rewrite or Discard has work to do

	Default   any              // what the server fills in; an empty Object for a struct that it creates
	Declared  any              // of a built-in struct's field: the default that a CustomResourceDefinition gives it
	Derive    func(Object) any // the same, where it depends on the parent's other fields
	Allocated bool             // the server fills in a value that cannot be foreseen

	OneOf []string // the other members of its one-of
	// SharedIf says, from the parent's other fields, whether others add members to this atomic field.
	SharedIf func(Object) bool
	Allowed  func(Object) bool // whether the parent's other fields leave room for it
	// NeededBy are the paths, from the parent, of the values that refer to this list's items by their key.
	NeededBy []fieldpath.Path
}

// The types of values that nothing is known about.
var (
	Untyped     = &Type{}
	raw         = &Type{Raw: true}
	rawField    = &Field{Type: raw, KeepsZero: true, KeepsNull: true}
	rawMember   = &Field{Type: raw, Nullable: true, KeepsZero: true, KeepsNull: true}
	rawList     = &Type{Kind: List, Elem: raw, Atomic: true}
	rawMap      = &Type{Kind: Struct, Loose: true, Raw: true}
	untypedList = &Type{Kind: List, Elem: Untyped, Atomic: true}
	untypedMap  = &Type{Kind: Struct, Loose: true}
	unknown     = &Field{Type: Untyped, KeepsZero: true}
)

// For returns t, or where t is not known the type that value has.
func (t *Type) For(value any) *Type {
	if t.Kind != Any {
		return t
	}
	switch value.(type) {
	case Object:
		if t.Raw {
			return rawMap
		}
		return untypedMap
	case []any:
		if t.Raw {
			return rawList
		}
		return untypedList
	}
	return t
}

// Field returns the struct field of that name, or nil.
func (t *Type) Field(name string) *Field { return t.byName.find(name) }

// Lacks reports whether t is a struct that cannot have a field of that name.
func (t *Type) Lacks(name string) bool { return t.Kind == Struct && !t.Loose && t.Field(name) == nil }

// Child describes what a struct or map holds under name, known or not.
func (t *Type) Child(name string) (*Field, *Type) {
	switch {
	case t.Kind == Map && t.Elem == raw:
		return rawMember, raw
	case t.Kind == Map:
		return Member, t.Elem
	}
	if f := t.Field(name); f != nil {
		return f, f.Type
	}
	if t.Raw {
		return rawField, raw
	}
	return unknown, Untyped
}

// Member stands for a map's value or a list's item, whose presence counts even when it is zero.
var Member = &Field{Type: Untyped, Nullable: true}

// Items returns the type of a list's items.
func (t *Type) Items() *Type {
	switch {
	case t.Kind == List:
		return t.Elem
	case t.Raw:
		return raw
	}
	return Untyped
}

// SentWhenZero reports whether encoding/json writes f even when its Go field is zero.
func (f *Field) SentWhenZero() bool {
	isGoStruct := f.Type.Kind == Struct || f.Type.Kind >= IntOrString && f.Type.Kind != Bytes
	return f.Index != nil && (f.Required || isGoStruct && !f.Nullable && !f.OmitsZero)
}

// Filled reports whether the server replaces a zero in f, so that a zero asks for nothing.
func (f *Field) Filled() bool {
	return !f.Nullable && !f.KeepsZero && (f.Allocated || f.Default != nil || f.Derive != nil)
}

// DefaultIn returns what the server fills f with in parent, or nil.
func (f *Field) DefaultIn(parent Object) any {
	if f.Derive != nil {
		return f.Derive(parent)
	}
	return f.Default
}

// IsDefault reports whether value is what f holds in parent when nobody has set it.
func (f *Field) IsDefault(parent Object, value any) bool {
	if value == nil || f.Allocated || f.Skipped {
		return true
	}
	filled := f.DefaultIn(parent)
	if filled != nil {
		return f.Type.comesOf(filled, value)
	}
	if object, ok := Open(value).(Object); ok && f.Type.Kind == Struct && !f.Nullable {
		return f.Type.comesOf(Object(nil), object)
	}
	return !f.Nullable && !f.KeepsZero && f.Type.IsZero(value)
}

// IsCustomDefault is [Field.IsDefault] for a field of t inside a custom resource, where the server knows only the
// defaults that the definition declares, also for a built-in struct.
func (t *Type) IsCustomDefault(name string, value any) bool {
	f, child := t.Child(name)
	declared := f.Default
	if t.Name != "" {
		declared = f.Declared
	}
	object, isObject := Open(value).(Object)
	switch {
	case value == nil || f.Skipped:
		return true
	case declared != nil:
		return child.comesOf(declared, value)
	case isObject && child.Kind == Struct && !f.Nullable:
		for name, inner := range object {
			if !child.IsCustomDefault(name, inner) {
				return false
			}
		}
		return true
	}
	return !f.Nullable && !f.KeepsZero && child.IsZero(value)
}

// comesOf reports whether value is the default filled, in which the server has gone on to fill the defaults inside.
// A Go struct may have dropped its zeros.
func (t *Type) comesOf(filled, value any) bool {
	switch given := Open(filled).(type) {
	case Object:
		object, ok := Open(value).(Object)
		for name, child := range given {
			f, childType := t.Child(name)
			if object[name] == nil && (f.Nullable || !childType.IsZero(child)) || object[name] != nil && !childType.comesOf(child, object[name]) {
				return false
			}
		}
		for name, child := range object {
			if f, _ := t.Child(name); given[name] == nil && !f.IsDefault(object, child) {
				return false
			}
		}
		return ok
	case []any:
		items, ok := Open(value).([]any)
		return ok && slices.EqualFunc(given, items, t.Items().comesOf)
	}
	return t.Equal(filled, value)
}

// Follows reports whether f's value is the one that its siblings in parent lead to, or leave room for.
func (f *Field) Follows(parent Object) bool {
	value := parent[f.Name]
	switch {
	case value == nil:
		return false
	case f.Allowed != nil:
		return f.Allowed(parent)
	}
	return f.Derive != nil && f.Type.Equal(f.Derive(parent), value)
}

// IsSet reports whether an object of this type has a value under name that a Go client would send.
func (t *Type) IsSet(object Object, name string) bool {
	f, child := t.Child(name)
	return object[name] != nil && (f.Nullable || !child.IsZero(object[name]))
}

// HasRewritten reports whether an object of this type sets a field that its Rewrite or Discard acts on.
func (t *Type) HasRewritten(object Object) bool {
	return t.rewritten != "" && object[t.rewritten] != nil
}

// NeedsRewrite reports whether Rewrite may change an object.
func (t *Type) NeedsRewrite(object Object) bool {
	return t.Rewrite != nil && t.HasRewritten(object) && !t.Field(t.rewritten).Follows(object)
}

// RewritesOnlyConsulted reports whether Rewrite and Discard read and change no fields but those that are Consulted.
func (t *Type) RewritesOnlyConsulted() bool {
	return t.rewritten != "" && t.Field(t.rewritten).Consulted
}

// MayBeSparse reports whether the rows of this struct read no fields but those that are Consulted.
func (t *Type) MayBeSparse() bool {
	declared := slices.ContainsFunc(t.Fields, func(f *Field) bool { return f.Consulted })
	return t.Amend == nil && !slices.ContainsFunc(t.Fields, func(f *Field) bool {
		hasRow := f.Derive != nil || f.Allowed != nil || f.SharedIf != nil || f.Rewritten
		return f.OneOf != nil || hasRow && !declared || f.Name == "kind" && !f.Skipped && t.Name == "" // it may be a Secret
	})
}

// HasMandatoryFields reports whether a struct of this type is invalid with only some of its fields.
func (t *Type) HasMandatoryFields() bool {
	return slices.ContainsFunc(t.Fields, func(f *Field) bool { return f.Required || f.OneOf != nil })
}

// clone returns a copy of t whose list of fields can be changed.
func (t *Type) clone() *Type {
	c := *t
	c.Fields, c.Linked, c.byName = slices.Clone(t.Fields), slices.Clone(t.Linked), slices.Clone(t.byName)
	return &c
}

// put adds or replaces a field of a type under construction.
func (t *Type) put(f *Field) {
	if f.Rewritten {
		t.rewritten = f.Name
	}
	t.Fields = withField(t.Fields, f)
	t.byName = t.byName.with(f, t.Fields)
	if f.OneOf != nil || f.Derive != nil || f.Allowed != nil {
		t.Linked = withField(t.Linked, f)
	} else {
		t.Linked = slices.DeleteFunc(t.Linked, func(old *Field) bool { return old.Name == f.Name })
	}
}

func withField(sorted []*Field, f *Field) []*Field {
	i, found := slices.BinarySearchFunc(sorted, f.Name, func(f *Field, name string) int { return strings.Compare(f.Name, name) })
	if !found {
		return slices.Insert(sorted, i, f)
	}
	sorted[i] = f
	return sorted
}
