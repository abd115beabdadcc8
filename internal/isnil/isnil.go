// Package isnil finds the nil pointer inside an interface, which a comparison with nil misses.
package isnil

import "reflect"

// Pointer reports whether value is nil, or a pointer that is nil.
func Pointer(value any) bool {
	v := reflect.ValueOf(value)
	return value == nil || v.Kind() == reflect.Pointer && v.IsNil()
}
