// Package enum gives the library's enums one way to print their names and to read them back.
package enum

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Name returns the name at value's position, or the form Type(7) for a value that has none.
func Name[E ~int8](typeName string, value E, names ...string) string {
	if value < 0 || int(value) >= len(names) || names[value] == "" {
		return typeName + "(" + strconv.Itoa(int(value)) + ")"
	}
	return names[value]
}

// Read sets into to the value that Name prints as text. Any other text is an error, and leaves into alone.
func Read[E ~int8](typeName string, into *E, text []byte, names ...string) error {
	if into == nil {
		return fmt.Errorf("cannot read into a nil *%s", typeName)
	}
	name := string(text)
	value := slices.Index(names, name)
	if value < 0 {
		value, _ = strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(name, typeName+"("), ")"))
	}
	if Name(typeName, E(value), names...) != name {
		known := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
		return fmt.Errorf("%.64q is no %s: want one of %s", name, typeName, strings.Join(known, ", "))
	}
	*into = E(value)
	return nil
}
