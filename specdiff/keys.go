package specdiff

import (
	"strconv"
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// keyValue returns one field of a list item as text, with its default. The empty name is the item itself.
func keyValue(items *schema.Type, item any, name string) string {
	value := item
	if name != "" {
		object, _ := item.(schema.Object)
		f, t := items.Child(name)
		if value = object[name]; value == nil || f.Filled() && t.IsZero(value) {
			value = f.DefaultIn(object)
		}
		if value == nil && t.Kind == schema.Number && !f.Optional {
			return "0"
		}
	}
	if !schema.IsScalar(value) {
		return ""
	}
	return schema.Text(value)
}

// keySeparator joins the parts of a composite key. A part that has one of keySyntax is quoted.
const keySeparator, keySyntax = "|", `|"`

// keyOf returns the whole key of a list item, which is also its name in a record.
func keyOf(items *schema.Type, item any, keys []string) string {
	if len(keys) == 1 {
		return keyValue(items, item, keys[0])
	}
	parts := make([]string, len(keys))
	for i, key := range keys {
		if parts[i] = keyValue(items, item, key); strings.ContainsAny(parts[i], keySyntax) {
			parts[i] = strconv.Quote(parts[i])
		}
	}
	return strings.Join(parts, keySeparator)
}

// items is one side of a list that is being walked.
type items struct {
	values []any
	keys   []string       // of each item, if the list is keyed
	nth    []int          // how many items before it have the same key
	count  map[string]int // items by key
}

func itemsOf(list place, values []any) items {
	side := items{values: values, nth: make([]int, len(values))}
	if keys := list.listKeys(); keys != nil {
		side.keys, side.count = make([]string, len(values)), make(map[string]int, len(values))
		for i, value := range values {
			key := keyOf(list.typ.Items(), value, keys)
			side.keys[i], side.nth[i] = key, side.count[key]
			side.count[key]++
		}
	}
	return side
}

func (s items) repeatsKeys() bool { return len(s.count) < len(s.keys) }

// place returns the place of the item at i, without its history.
func (s items) place(list place, i int) place { return list.item(s.values[i], i, s.nth[i]) }

// step returns how the item at i is written in a path.
func (s items) step(list place, i int) fieldpath.Step {
	keys := list.listKeys()
	if keys == nil {
		if !schema.IsScalar(s.values[i]) || s.values[i] == nil || list.sensitive || list.typ.Items().Sensitive {
			return fieldpath.Index(i)
		}
		keys = []string{""}
	}
	step := itemWith(keys)
	for k, name := range keys {
		step.Keys[k].Value = keyValue(list.typ.Items(), s.values[i], name)
	}
	if s.keys != nil && s.count[s.keys[i]] > 1 {
		step.Index = s.nth[i] + 1
	}
	return step
}
