package itemkey

import (
	"reflect"

	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// Typed reads a [Key] from Go structs, without converting them.
type Typed []typedField

type typedField struct {
	index    int
	isNumber bool
	fallback string // the server's default
}

// Typed returns the reader for items of a Go type, or nil unless the key's fields are plain strings and integers.
func (k Key) Typed(item reflect.Type) Typed {
	var fields Typed
	for _, name := range k.Fields {
		f := k.Items.Field(name)
		if f == nil || item.Kind() != reflect.Struct || len(f.Index) > 1 || f.Derive != nil || f.Quoted {
			return nil
		}
		kind := item.Field(f.Index[0]).Type.Kind()
		isNumber := f.Type.Kind == schema.Number && kind >= reflect.Int && kind <= reflect.Int64 && f.Default == nil
		if !isNumber && (f.Type.Kind != schema.String || kind != reflect.String || schema.SerialisesItself(item.Field(f.Index[0]).Type)) {
			return nil
		}
		fields = append(fields, typedField{f.Index[0], isNumber, schema.Text(f.Default)})
	}
	return fields
}

func (f *typedField) text(item reflect.Value) string {
	if text := item.Field(f.index).String(); text != "" {
		return text
	}
	return f.fallback
}

// IsEmpty reports whether an item's key is one empty string, so that its list's spare keys would count.
func (k Typed) IsEmpty(item reflect.Value) bool {
	return len(k) == 1 && !k[0].isNumber && k[0].text(item) == ""
}

// IsText reports whether the key is just the string field at that index, with no default.
func (k Typed) IsText(index int) bool {
	return len(k) == 1 && k[0] == typedField{index: index}
}

// Same reports whether two items have the same key.
func (k Typed) Same(a, b reflect.Value) bool {
	for i := range k {
		if f := &k[i]; f.isNumber && a.Field(f.index).Int() != b.Field(f.index).Int() || !f.isNumber && f.text(a) != f.text(b) {
			return false
		}
	}
	return true
}

// Append appends an item's key, as [Key.Append] does.
func (k Typed) Append(text []byte, item reflect.Value) []byte {
	for i := range k {
		if f := &k[i]; f.isNumber {
			text = appendNumber(text, i, item.Field(f.index).Int())
		} else {
			text = appendText(text, i, len(k), f.text(item))
		}
	}
	return text
}
