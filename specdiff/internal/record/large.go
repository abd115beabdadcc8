package record

// This file is version 2 of the format, which is written only where version 1 has no room for a map's keys. Its body
// is a record of version 1 with two children: the paths without those keys, and the way to a sketch of each map.

import (
	"errors"
	"slices"
)

const (
	pathsName, sketchesName = "paths", "sketches"
	sketchAbove             = 10 << 10 // fewer bytes of keys take no more room than a sketch
)

// Maps returns the maps that the live and the desired object have at a path, or nil.
type Maps func(path []string) (live, desired map[string]any)

// Store returns the annotation for a set of paths, in the oldest version that has room for it.
func Store(root *Node, isMap func(path []string) bool) (string, error) {
	text, err := Format(root)
	if !errors.Is(err, ErrTooLarge) {
		return text, err
	}
	paths, sketches := extract(root, nil, isMap)
	body, err := Format(New("", []*Node{New(pathsName, paths.Children), New(sketchesName, sketches)}))
	if err != nil {
		return "", err
	}
	return join(sketched, root.Digest(), body)
}

// extract returns n without the keys of its large maps, and their sketches: each is a leaf below the path of its map.
func extract(n *Node, path []string, isMap func([]string) bool) (rest *Node, sketches []*Node) {
	size := 0
	for _, child := range n.Children {
		if child.IsLeaf() {
			size += len(child.Name) + 1
		}
	}
	var keys *sketch
	if size > sketchAbove && isMap(path) {
		keys = &sketch{}
	}
	var children []*Node
	for _, child := range n.Children {
		switch {
		case child.IsLeaf() && keys != nil:
			keys.toggle(tokenOf(child.Name))
		case child.IsLeaf():
			children = append(children, child)
		default:
			inner, below := extract(child, append(slices.Clip(path), child.Name), isMap)
			if children = append(children, inner); below != nil {
				sketches = append(sketches, New(child.Name, below))
			}
		}
	}
	if keys != nil {
		sketches = append(sketches, New(keys.String(), nil))
	}
	return New(n.Name, children), sketches
}

// Open reads an annotation of any version. Of a sketched map it gives the keys that one of the objects still has.
func Open(text string, mapsAt Maps) (*Node, error) {
	version, _, body, ok := split(text)
	if !ok || version != sketched {
		return Parse(text)
	}
	stored, err := Parse(body)
	if err != nil || stored.Child(pathsName) == nil || stored.Child(sketchesName) == nil {
		return nil, errDamaged
	}
	return restore(New("", stored.Child(pathsName).Children), stored.Child(sketchesName), nil, mapsAt)
}

func restore(n, sketches *Node, path []string, mapsAt Maps) (*Node, error) {
	children := slices.Clone(n.Children)
	for _, child := range sketches.Children {
		if !child.IsLeaf() {
			i := slices.Index(children, n.Child(child.Name))
			if i < 0 {
				return nil, errDamaged
			}
			var err error
			if children[i], err = restore(children[i], child, append(slices.Clip(path), child.Name), mapsAt); err != nil {
				return nil, err
			}
			continue
		}
		var keys []string
		s, ok := parseSketch(child.Name)
		if ok {
			keys, ok = s.keysAmong(mapsAt(path))
		}
		if !ok {
			return nil, errDamaged
		}
		for _, key := range keys {
			children = append(children, New(key, nil))
		}
	}
	return New(n.Name, children), nil
}
