package itemkey

import (
	"cmp"
	"reflect"
	"slices"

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
	return cmp.Or(item.Field(f.index).String(), f.fallback)
}

// Or returns the text of the key's ith field, or its default if that is empty.
func (k Typed) Or(i int, text string) string { return cmp.Or(text, k[i].fallback) }

// IsEmpty reports whether an item's key is one empty string, so that its list's spare keys would count.
func (k Typed) IsEmpty(item reflect.Value) bool {
	return len(k) == 1 && !k[0].isNumber && k[0].text(item) == ""
}

// Reads reports whether the key is made of the Go fields of those names.
func (k Typed) Reads(item reflect.Type, names []string) bool {
	return slices.EqualFunc(k, names, func(f typedField, name string) bool { return item.Field(f.index).Name == name })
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

// AppendNumbered appends a key that is made of a number and a string, as a port's is.
func AppendNumbered(key []byte, number int64, text string) []byte {
	return appendText(appendNumber(key, 0, number), 1, 2, text)
}
