// Package record holds the set of paths that an owner has set on an object, and the annotation that stores it.
// Everything here, the hash included, is a stored format: see docs/formats.md.
package record

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// Node is a path that was set, with those below it. It is made by [New], and its children do not change.
// The root has no name. Children are sorted by name, and
// a name is repeated where a list repeats a key. The methods take nil as the empty set.
type Node struct {
	Name     string
	Children []*Node
	digest   uint64
}

// New returns a node with the children, which it sorts.
func New(name string, children []*Node) *Node {
	slices.SortStableFunc(children, func(a, b *Node) int { return strings.Compare(a.Name, b.Name) })
	n := &Node{Name: name, Children: children}
	for _, child := range children {
		n.digest += Entry(Hash(child.Name), child.digest)
	}
	return n
}

// IsLeaf reports whether n was set with nothing recorded below it.
func (n *Node) IsLeaf() bool { return n != nil && len(n.Children) == 0 }

// Named returns the children of that name.
func (n *Node) Named(name string) []*Node {
	if n == nil {
		return nil
	}
	first := sort.Search(len(n.Children), func(i int) bool { return n.Children[i].Name >= name })
	end := sort.Search(len(n.Children), func(i int) bool { return n.Children[i].Name > name })
	return n.Children[first:end]
}

// Child returns the first child of that name, or nil.
func (n *Node) Child(name string) *Node {
	if named := n.Named(name); len(named) > 0 {
		return named[0]
	}
	return nil
}

// Union returns one node with every path that a child of that name has, or nil.
func (n *Node) Union(name string) *Node {
	named := n.Named(name)
	if len(named) < 2 {
		return n.Child(name)
	}
	var children []*Node
	for _, namesake := range named {
		children = append(children, namesake.Children...)
	}
	// Of those that are alike one is enough, and keeps the union small however many repeats there are.
	slices.SortFunc(children, func(a, b *Node) int { return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.digest, b.digest)) })
	return New(name, slices.CompactFunc(children, func(a, b *Node) bool { return a.Name == b.Name && a.digest == b.digest }))
}

// Without returns n without the node at a path. Those above it stay.
func (n *Node) Without(path []string) *Node {
	if len(path) == 0 {
		return nil
	}
	child := n.Child(path[0])
	if child == nil {
		return n
	}
	children := slices.DeleteFunc(slices.Clone(n.Children), func(c *Node) bool { return c == child })
	if rest := child.Without(path[1:]); rest != nil {
		children = append(children, rest)
	}
	return New(n.Name, children)
}

// Keep returns n with what old holds at the paths, in place of what n holds there.
func (n *Node) Keep(old *Node, paths [][]string) *Node {
	below := map[string][][]string{}
	for _, path := range paths {
		if len(path) == 0 {
			return old
		}
		if old.Child(path[0]) != nil {
			below[path[0]] = append(below[path[0]], path[1:])
		}
	}
	var children []*Node
	replaced := map[*Node]bool{}
	for name, rest := range below {
		if kept := n.Child(name).Keep(old.Child(name), rest); kept != nil {
			children, replaced[n.Child(name)] = append(children, kept), true
		}
	}
	if children == nil {
		return n
	}
	if n != nil {
		children = append(children, slices.DeleteFunc(slices.Clone(n.Children), func(c *Node) bool { return replaced[c] })...)
	}
	return New(old.Name, children)
}

// Digest identifies the paths below n. It is a sum of [Entry] values, so that it can be taken in any order
// while an object is being compared, without building a Node.
func (n *Node) Digest() uint64 {
	if n == nil {
		return 0
	}
	return n.digest
}

// Entry returns a child's share of its parent's digest.
func Entry(nameHash, digest uint64) uint64 { return mix(nameHash + digest) }

// Hash returns a 64-bit hash of text. It guards against accidents, not against someone who can edit the object.
func Hash[T string | []byte](text T) uint64 {
	n := len(text)
	h := mix(uint64(n) + 1)
	for i := 0; i+8 <= n; i += 8 {
		h = mix(h ^ word(text[i:]))
	}
	var tail uint64 // the last bytes, which fill no word
	if n >= 8 {
		tail = word(text[n-8:]) >> (64 - 8*(n%8))
	} else {
		for i := range n {
			tail |= uint64(text[i]) << (8 * i)
		}
	}
	return mix(h ^ tail)
}

func word[T string | []byte](text T) uint64 {
	_ = text[7]
	return uint64(text[0]) | uint64(text[1])<<8 | uint64(text[2])<<16 | uint64(text[3])<<24 |
		uint64(text[4])<<32 | uint64(text[5])<<40 | uint64(text[6])<<48 | uint64(text[7])<<56
}

// mix spreads every bit of x over the result, and loses none.
func mix(x uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio
	x = (x ^ x>>32) * odd
	x = (x ^ x>>29) * odd
	return x ^ x>>32
}
