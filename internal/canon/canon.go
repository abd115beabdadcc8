// Package canon reduces a value to what it means, and writes that as the bytes that hashes are taken of.
//
// The rules and the bytes are frozen: names in users' clusters are made from them. They rest on no table of
// Kubernetes fields, and on nothing in encoding/json's output that a release of Go or k8s.io/api has changed.
//
//   - Fields go by their JSON names, and their order does not count. Order in a list does.
//   - A field that holds nothing is left out: nil, an empty list or map, a zero, a struct of such fields.
//     So a type may gain fields, and omitempty tags.
//   - An empty list or map is kept if its field is omitzero and not omitempty, which is how a type says that
//     empty is not unset. The types of k8s.io/api and k8s.io/apimachinery are exempt.
//   - A pointer that is set is kept, whatever it points to: "emptyDir: {}" says something. So is a map's entry.
//   - Quantities and numbers count by value.
//   - Content without a Go type (in an interface, or from a MarshalJSON method) loses only members that are
//     null or an empty list, and an empty "metadata", "labels" or "annotations". Its strings are text.
package canon

import (
	"maps"
	"slices"
	"strconv"
)

// Bytes returns the canonical bytes of v. They are JSON, unless a string in v is not UTF-8.
func Bytes(v any) ([]byte, error) {
	tree, err := Tree(v)
	if err != nil {
		return nil, err
	}
	return appendTree(nil, tree), nil
}

func appendTree(out []byte, tree any) []byte {
	switch node := tree.(type) {
	case map[string]any:
		out = append(out, '{')
		for i, key := range slices.Sorted(maps.Keys(node)) {
			out = append(appendString(appendComma(out, i), key), ':')
			out = appendTree(out, node[key])
		}
		return append(out, '}')
	case []any:
		out = append(out, '[')
		for i, item := range node {
			out = appendTree(appendComma(out, i), item)
		}
		return append(out, ']')
	case string:
		return appendString(out, node)
	case Number:
		return append(out, node...)
	case bool:
		return strconv.AppendBool(out, node)
	}
	return append(out, "null"...)
}

func appendComma(out []byte, position int) []byte {
	if position > 0 {
		return append(out, ',')
	}
	return out
}

func appendString(out []byte, s string) []byte {
	const hex = "0123456789abcdef"
	out = append(out, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ':
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}
