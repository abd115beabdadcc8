package tree

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// Misfit returns the innermost place at which a tree cannot be decoded into a t, or nil. It names no Go type, and
// is slow: it is for explaining a [Decode] that has failed to someone who has written YAML.
func Misfit(t reflect.Type, value any) *Error {
	if _, err := Decode(t, value); err == nil {
		return nil
	}
	for hops := 0; t.Kind() == reflect.Pointer && hops < MaxDepth; hops++ {
		t = t.Elem()
	}
	known := schema.Of(t)
	fields, _ := value.(schema.Object)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var err *Error
		if f := known.Field(name); f != nil && !f.Quoted {
			err = Misfit(t.FieldByIndex(f.Index).Type, fields[name])
		} else if t.Kind() == reflect.Map {
			err = Misfit(t.Elem(), fields[name])
		}
		if err != nil {
			return err.below(fieldpath.Field(name))
		}
	}
	items, _ := value.([]any)
	for i := 0; i < len(items) && known.Kind == schema.List; i++ {
		if err := Misfit(t.Elem(), items[i]); err != nil {
			return err.below(fieldpath.Index(i))
		}
	}
	if known.Kind == schema.IntOrString {
		t = reflect.TypeFor[int32]()
	}
	switch zero := reflect.Zero(t); {
	case zero.CanInt():
		most := int64(math.MaxInt64) >> (64 - t.Bits())
		return &Error{Detail: fmt.Sprintf("must be a whole number from %d to %d", -most-1, most)}
	case zero.CanUint():
		return &Error{Detail: fmt.Sprintf("must be a whole number from 0 to %d", uint64(math.MaxUint64)>>(64-t.Bits()))}
	}
	return &Error{Detail: "does not fit its field"}
}
