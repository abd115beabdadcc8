// Package fieldpath names places in an object, in the one syntax that the library prints and reads:
//
//	spec.replicas                          a field, or a plain map key
//	metadata.annotations["a.io/b"]         any map key
//	spec.containers[name=app]              a list item, by its key
//	spec.ports[port=53,protocol=UDP]       by a composite key
//	env[name=A#2]                          the second item with that key
//	metadata.finalizers[=a.io/b]           a member of a set
//	spec.tolerations[0]                    a list item, by position
//	spec.containers[*].image, data.*       every item, field or key
package fieldpath

import (
	"slices"
	"strconv"
)

// Kind says how a [Step] selects a child.
type Kind uint8

// The kinds of step.
const (
	Named    Kind = iota // a struct field or a map key
	Keyed                // a list item, by key
	Indexed              // a list item, by position
	Wildcard             // every child
)

// Key is one part of a list item's key. A set member is its own key and has no Name.
type Key struct {
	Name, Value string
}

// Step leads from a value to one of its children.
type Step struct {
	Kind Kind
	Name string // with Named
	Keys []Key  // with Keyed
	// Index is the position with Indexed. With Keyed it tells items of the same key apart, counting from 1;
	// 0 is the first in a path that names one place, and all of them in a pattern.
	Index int
}

// Field returns the step to a struct field or a map key.
func Field(name string) Step { return Step{Name: name} }

// Item returns the step to the list item with these keys.
func Item(keys ...Key) Step { return Step{Kind: Keyed, Keys: keys} }

// Index returns the step to the list item at position i.
func Index(i int) Step { return Step{Kind: Indexed, Index: i} }

// Path leads from an object's root to a value. The empty path is the root.
type Path []Step

// Child returns p followed by s, sharing no steps with p.
func (p Path) Child(s Step) Path {
	return append(slices.Clip(p), s)
}

// String returns p in the syntax that [Parse] reads.
func (p Path) String() string {
	if len(p) == 0 {
		return "."
	}
	text := make([]byte, 0, 128)
	for i, s := range p {
		if s.Kind == Named && isBareName(s.Name) && i > 0 {
			text = append(text, '.')
		}
		text = s.AppendTo(text)
	}
	return string(text)
}

// String returns s as it is written at the start of a path.
func (s Step) String() string {
	if s.Kind == Named && isBareName(s.Name) {
		return s.Name
	}
	return string(s.AppendTo(nil))
}

// AppendTo appends what [Step.String] returns to text.
func (s Step) AppendTo(text []byte) []byte {
	if s.Kind == Named && isBareName(s.Name) {
		return append(text, s.Name...)
	}
	text = append(text, '[')
	switch s.Kind {
	case Named:
		text = strconv.AppendQuote(text, s.Name)
	case Indexed:
		text = strconv.AppendInt(text, int64(s.Index), 10)
	case Wildcard:
		text = append(text, '*')
	case Keyed:
		for i, k := range s.Keys {
			if i > 0 {
				text = append(text, ',')
			}
			text = appendWord(text, k.Name, k.Name == "" || isBareName(k.Name))
			text = appendWord(append(text, '='), k.Value, isBareValue(k.Value))
		}
		if s.Index > 0 {
			text = strconv.AppendInt(append(text, '#'), int64(s.Index), 10)
		}
	}
	return append(text, ']')
}

func appendWord(text []byte, word string, bare bool) []byte {
	if bare {
		return append(text, word...)
	}
	return strconv.AppendQuote(text, word)
}

// Selects reports whether s, read as a pattern, covers other. A pattern may name only a part of a key.
func (s Step) Selects(other Step) bool {
	switch {
	case s.Kind == Wildcard:
		return true
	case s.Kind != other.Kind:
		return false
	case s.Kind != Keyed:
		return s.Name == other.Name && s.Index == other.Index
	}
	for _, k := range s.Keys {
		if !slices.Contains(other.Keys, k) {
			return false
		}
	}
	return s.Index == 0 || s.Index == max(other.Index, 1)
}

// Covers reports whether other is at or below the pattern p.
func (p Path) Covers(other Path) bool {
	return len(p) <= len(other) && p.Overlaps(other)
}

// Overlaps reports whether other is at, below or above the pattern p.
func (p Path) Overlaps(other Path) bool {
	for i := range min(len(p), len(other)) {
		if !p[i].Selects(other[i]) {
			return false
		}
	}
	return true
}

func isNameByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-'
}

func isValueByte(c byte) bool {
	return isNameByte(c) || c == '.' || c == '/' || c == ':' || c == '@' || c == '+'
}

func isBareName(s string) bool  { return s != "" && span(s, isNameByte) == len(s) }
func isBareValue(s string) bool { return s != "" && span(s, isValueByte) == len(s) }

// span returns the length of the prefix of s whose bytes all pass the test.
func span(s string, test func(byte) bool) int {
	for i := range len(s) {
		if !test(s[i]) {
			return i
		}
	}
	return len(s)
}
