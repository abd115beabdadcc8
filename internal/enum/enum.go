// Package enum gives the library's enums one way to print their names.
package enum

import "strconv"

// Name returns the name at value's position, or the form Type(7) for a value that has none.
func Name[E ~int8](typeName string, value E, names ...string) string {
	if value < 0 || int(value) >= len(names) || names[value] == "" {
		return typeName + "(" + strconv.Itoa(int(value)) + ")"
	}
	return names[value]
}
