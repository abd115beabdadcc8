package plan

import (
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// Items is one side of a list.
type Items struct {
	List   Cursor
	Values []any
	Keys   []string       // of each item; nil unless the list is keyed
	counts map[string]int // items by key; nil in a short list that repeats none
	nth    []int          // how many items before it have the same key; nil likewise
}

// Items returns the values as items of the list here.
func (c *Cursor) Items(values []any) Items {
	const short = 8
	s, key := Items{List: *c, Values: values}, c.Key()
	if key.Fields == nil {
		return s
	}
	s.Keys = make([]string, len(values))
	counted := len(values) > short
	for i, value := range values {
		s.Keys[i] = key.Text(value)
		counted = counted || slices.Contains(s.Keys[:i], s.Keys[i])
	}
	if counted {
		s.nth, s.counts = make([]int, len(values)), make(map[string]int, len(values))
		for i, text := range s.Keys {
			s.nth[i] = s.counts[text]
			s.counts[text]++
		}
	}
	return s
}

// Count returns how many items have a key.
func (s *Items) Count(key string) int {
	if s.counts == nil && slices.Contains(s.Keys, key) {
		return 1
	}
	return s.counts[key]
}

// RepeatsKeys reports whether two items have the same key.
func (s *Items) RepeatsKeys() bool { return s.counts != nil && len(s.counts) < len(s.Keys) }

// At returns the cursor of the item at i.
func (s *Items) At(i int) Cursor {
	if s.nth == nil {
		return s.List.Item(s.Values[i], i, 0)
	}
	return s.List.Item(s.Values[i], i, s.nth[i])
}

// Ignored reports whether the item at i is left to others.
func (s *Items) Ignored(i int) bool {
	if !s.List.Expects(Ignore) {
		return false
	}
	at := s.At(i)
	return at.Ignored()
}

// Step returns how the item at i is written in a path.
func (s *Items) Step(i int) fieldpath.Step {
	key, item := s.List.Key(), s.Values[i]
	if key.Fields == nil {
		if !schema.IsScalar(item) || item == nil || s.List.Sensitive || key.Items.Sensitive {
			return fieldpath.Index(i)
		}
		key.Fields = []string{""}
	}
	step := key.Step(item)
	if s.counts != nil && s.counts[s.Keys[i]] > 1 {
		step.Index = s.nth[i] + 1
	}
	return step
}

// OrderCounts reports whether these desired items have to stand in their order. Env vars have to where a name
// is repeated, or one refers to another.
func (s *Items) OrderCounts() bool {
	if order := s.List.Order(s.List.Name, s.List.Type); order != schema.OrderedByReference {
		return order == schema.Ordered
	}
	counts := s.RepeatsKeys()
	for i, item := range s.Values {
		schema.EachVariable(schema.Text(schema.Lookup(item, "value")), func(name string) {
			counts = counts || s.Keys == nil || s.Count(name) > 0 && name != s.Keys[i]
		})
	}
	return counts
}

// AllScalars reports whether a list holds neither objects nor lists.
func AllScalars(list []any) bool {
	return !slices.ContainsFunc(list, func(item any) bool { return !schema.IsScalar(item) })
}
