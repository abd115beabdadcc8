package history

import (
	"slices"
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
)

// This file is used where the members of a long list have many shapes. If those are subsets of a few optional
// fields, no path is rare, and a catalog would try most shapes on every item.

const manyShapes = 16

// assignAlike gives items the members that have the same paths, and returns the items that are left.
func (a *assignment) assignAlike(live *plan.Items, recorded []*record.Node, items []int) []int {
	for len(items) > manyShapes {
		missing := slices.DeleteFunc(slices.Clone(recorded), func(member *record.Node) bool { return a.missing[member.Name] == 0 })
		if countShapes(missing) <= manyShapes {
			break
		}
		catalogs := catalogsByPaths(live, missing, items)
		a.candidates, a.holders, a.visited = map[int][]candidate{}, map[string][]int{}, map[string]bool{}
		var left []int
		for k, j := range items {
			if at := live.At(j); catalogs[k] != nil && len(catalogs[k].shapes) <= manyShapes {
				a.candidates[j] = catalogs[k].containedIn(&at, live.Values[j])
			}
			if a.assign(j) {
				clear(a.visited)
			} else {
				left = append(left, j)
			}
		}
		// Other paths tell the rest apart, but only rounds that shrink add up to linear time.
		if 4*len(left) > 3*len(items) {
			return left
		}
		items = left
	}
	return items
}

func countShapes(members []*record.Node) int {
	digests := map[uint64]bool{}
	for _, member := range members {
		digests[member.Digest()] = true
	}
	return len(digests)
}

// catalogsByPaths returns, for each item, the members that have its paths, or nil. A path does not count if only
// one side has it, or if live has it wherever it could, as it has a default.
func catalogsByPaths(live *plan.Items, members []*record.Node, items []int) []*catalog {
	recorded, found := pathCount{}, pathCount{}
	memberPaths, itemPaths := make([][]uint64, len(members)), make([][]uint64, len(items))
	for k, member := range members {
		memberPaths[k] = recorded.addRecord(nil, member, 0)
	}
	for k, j := range items {
		at := live.At(j)
		itemPaths[k] = found.addValue(nil, &at, live.Values[j], 0, 0)
	}
	outline := func(paths []uint64) (sum uint64) {
		for _, path := range paths {
			if here := found[path]; here.times > 0 && here.times < found[here.parent].times && recorded[path].times > 0 {
				sum += path
			}
		}
		return sum
	}
	byOutline := map[uint64]*catalog{}
	for k, member := range members {
		sum := outline(memberPaths[k])
		if byOutline[sum] == nil {
			byOutline[sum] = &catalog{}
		}
		byOutline[sum].add(member)
	}
	catalogs := make([]*catalog, len(items))
	for k := range items {
		catalogs[k] = byOutline[outline(itemPaths[k])]
	}
	return catalogs
}

// pathCount counts paths by their hashes. The members of a list without keys share one, since their names hold values.
type pathCount map[uint64]struct {
	times  int
	parent uint64
}

func (c pathCount) add(paths []uint64, path, parent uint64) []uint64 {
	counted := c[path]
	counted.times, counted.parent = counted.times+1, parent
	c[path] = counted
	return append(paths, path)
}

func (c pathCount) addRecord(paths []uint64, node *record.Node, path uint64) []uint64 {
	for _, child := range node.Children {
		name := child.Name
		if strings.HasPrefix(name, memberPrefix) {
			name = memberPrefix
		}
		paths = c.addRecord(c.add(paths, below(path, name), path), child, below(path, name))
	}
	return paths
}

func (c pathCount) addValue(paths []uint64, at *plan.Cursor, value any, path, parent uint64) []uint64 {
	paths = c.add(paths, path, parent)
	var child plan.Cursor
	switch v := value.(type) {
	case schema.Object:
		for name, inner := range v {
			child = at.Child(name)
			paths = c.addValue(paths, &child, inner, below(path, name), path)
		}
	case []any:
		items := at.Items(v)
		for j, item := range v {
			name := memberPrefix
			if child = items.At(j); items.Keys != nil {
				name = items.Keys[j]
			}
			paths = c.addValue(paths, &child, item, below(path, name), path)
		}
	}
	return paths
}
