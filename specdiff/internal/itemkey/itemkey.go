// Package itemkey decides whether two items of a keyed list are the same one: they are if their keys are.
// A key is also the item's name in a record, so its spelling is a stored format.
//
// Items without a key have no identity but their content. Package pair finds their partners.
package itemkey

import (
	"strconv"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// Key is what identifies the items of one list.
type Key struct {
	Items  *schema.Type
	Fields []string // nil if the list has no key; the empty name is the item itself
	spare  []string
}

// Of returns the key of a list: the fields that an option names, if there are any, or else those of its type.
func Of(list *schema.Type, fields []string) Key {
	if fields != nil {
		return Key{Items: list.Items(), Fields: fields}
	}
	return Key{list.Items(), list.Keys, list.SpareKeys}
}

// Text returns an item's key.
func (k Key) Text(item any) string {
	if len(k.Fields) == 1 {
		if text := Value(k.Items, item, k.Fields[0]); text != "" || k.spare == nil {
			return text
		}
	}
	return string(k.Append(make([]byte, 0, 64), item))
}

// Append appends what [Key.Text] returns.
func (k Key) Append(text []byte, item any) []byte {
	fields := k.fieldsOf(item)
	for i, name := range fields {
		switch value := valueOf(k.Items, item, name).(type) {
		case int64:
			text = appendNumber(text, i, value)
		default:
			part := schema.Text(value)
			if name == "apiVersion" && len(fields) > len(k.Fields) {
				part, _ = schema.SplitAPIVersion(part) // an owner is the same in every version
			}
			text = appendText(text, i, len(fields), part)
		}
	}
	return text
}

func (k Key) fieldsOf(item any) []string {
	if k.spare != nil && len(k.Fields) == 1 && Value(k.Items, item, k.Fields[0]) == "" {
		return k.spare
	}
	return k.Fields
}

// PlainlySame reports whether two items have the same strings and integers as their key. Others may be the same too.
func (k Key) PlainlySame(a, b any) bool {
	first, _ := a.(schema.Object)
	second, _ := b.(schema.Object)
	for _, name := range k.Fields {
		value := first[name]
		if value == nil && len(k.Fields) > 1 {
			f, _ := k.Items.Child(name)
			value = f.Default
		}
		switch value := value.(type) {
		case string:
			if other, _ := second[name].(string); value == "" || value != other {
				return false
			}
		case int64:
			if other, _ := second[name].(int64); value == 0 || value != other {
				return false
			}
		default:
			return false
		}
	}
	return first != nil
}

// Step returns how an item is written in a path.
func (k Key) Step(item any) fieldpath.Step {
	fields := k.fieldsOf(item)
	keys := make([]fieldpath.Key, len(fields))
	for i, name := range fields {
		keys[i] = fieldpath.Key{Name: name, Value: Value(k.Items, item, name)}
	}
	return fieldpath.Item(keys...)
}

// Value returns one field of an item as text, with its default. The empty name is the item itself.
func Value(items *schema.Type, item any, name string) string {
	return schema.Text(valueOf(items, item, name))
}

func valueOf(items *schema.Type, item any, name string) any {
	value := item
	if name != "" {
		value = schema.Lookup(item, name)
		if text, isText := value.(string); isText && text != "" {
			return value
		}
		f, t := items.Child(name)
		if value == schema.Null {
			value = nil
		}
		if value == nil || f.Filled() && t.IsZero(value) {
			if value = f.Default; f.Derive != nil {
				object, _ := schema.Open(item).(schema.Object)
				value = f.Derive(object)
			}
		}
		if value == nil && t.Kind == schema.Number && !f.Nullable {
			return int64(0)
		}
	}
	if !schema.IsScalar(value) {
		return nil
	}
	return value
}

// The parts of a composite key are joined by separator.
const separator = '|'

func needsQuotes(part string) bool {
	for i := range len(part) {
		if part[i] == separator || part[i] == '"' {
			return true
		}
	}
	return false
}

func appendText(key []byte, position, parts int, text string) []byte {
	if position > 0 {
		key = append(key, separator)
	}
	if parts > 1 && needsQuotes(text) {
		return strconv.AppendQuote(key, text)
	}
	return append(key, text...)
}

func appendNumber(key []byte, position int, number int64) []byte {
	if position > 0 {
		key = append(key, separator)
	}
	return strconv.AppendInt(key, number, 10)
}
