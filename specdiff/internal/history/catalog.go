package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
)

// A catalog finds the recorded members that a live item contains, without trying each. Members with the same
// paths share a shape, which takes one fingerprint to try. Where there are many shapes, each is listed under
// its rarest paths, and only those under the item's own paths are tried.
type catalog struct {
	members map[string]*record.Node
	shapes  []*record.Node
	digests map[uint64]bool

	byPath map[uint64][]int    // shapes, by a hash of a path in them
	nested map[uint64]*catalog // the members of the lists inside the members, by a hash of the list's path
}

const fewShapes = 4

func (c *catalog) add(member *record.Node) {
	if c.members == nil {
		c.members, c.digests = map[string]*record.Node{}, map[uint64]bool{}
	}
	if c.members[member.Name] = member; !c.digests[member.Digest()] {
		c.shapes, c.digests[member.Digest()] = append(c.shapes, member), true
	}
}

// candidate is a member that an item may be, and how much of the item it explains.
type candidate struct {
	*record.Node
	fit int
}

// containedIn returns the members whose values an item has, the best fit first.
func (c *catalog) containedIn(at *plan.Cursor, item any) []candidate {
	var found []candidate
	for _, shape := range c.likelyShapes(at, item) {
		member := c.members[nameAs(at, item, shape)]
		if member == nil || slices.ContainsFunc(found, func(c candidate) bool { return c.Node == member }) {
			continue
		}
		if score, complete := presence(at, item, member); complete {
			found = append(found, candidate{member, score})
		}
	}
	slices.SortFunc(found, func(a, b candidate) int { return cmp.Or(b.fit-a.fit, strings.Compare(a.Name, b.Name)) })
	return found
}

// presence scores how many of a shape's paths a value has, and reports whether its lists have all their items.
// A field may be absent, since a controller's round trip drops zeros.
func presence(at *plan.Cursor, value any, shape *record.Node) (score int, complete bool) {
	if value == nil {
		score = -2
	}
	if shape.IsLeaf() || at.Tolerance.IsExact() {
		return score + 1, true
	}
	list, isList := value.([]any)
	if isList || at.IsKeyed() || strings.HasPrefix(shape.Children[0].Name, memberPrefix) && value == nil {
		return itemPresence(at, list, shape)
	}
	object, isObject := value.(schema.Object)
	if !isObject && value != nil {
		return 0, false
	}
	var child plan.Cursor
	for _, field := range shape.Children {
		child = at.Child(field.Name)
		below, complete := presence(&child, object[field.Name], field)
		if !complete {
			return 0, false
		}
		score += below
	}
	return score + 1, true
}

func itemPresence(at *plan.Cursor, list []any, shape *record.Node) (score int, complete bool) {
	items := at.Items(list)
	if items.Keys == nil {
		found := recognise(&items, shape.Children)
		for _, fit := range found.fit {
			score += fit
		}
		return score, !slices.ContainsFunc(shape.Children, func(member *record.Node) bool { return found.missing[member.Name] > 0 })
	}
	var item plan.Cursor
	for j, key := range items.Keys {
		if node := shape.Child(key); node != nil {
			item = items.At(j)
			below, _ := presence(&item, list[j], node)
			score += below
		}
	}
	return score, !slices.ContainsFunc(shape.Children, func(node *record.Node) bool { return items.Count(node.Name) == 0 })
}

func size(node *record.Node) int {
	n := 1
	for _, child := range node.Children {
		n += size(child)
	}
	return n
}

func (c *catalog) likelyShapes(at *plan.Cursor, item any) []*record.Node {
	if len(c.shapes) <= fewShapes {
		return c.shapes
	}
	if c.byPath == nil {
		c.index()
	}
	listed := slices.Clone(c.byPath[0])
	c.eachLivePath(at, item, 0, func(path uint64) { listed = append(listed, c.byPath[path]...) })
	slices.Sort(listed)
	var shapes []*record.Node
	for _, i := range slices.Compact(listed) {
		shapes = append(shapes, c.shapes[i])
	}
	return shapes
}

// index lists each shape under its rarest path. A field may hold a zero that live has lost, so a shape is also
// listed under the next rarest, unless that is common.
func (c *catalog) index() {
	const common = 16
	c.byPath, c.nested = map[uint64][]int{}, map[uint64]*catalog{}
	paths, count := make([][]uint64, len(c.shapes)), map[uint64]int{}
	for i, shape := range c.shapes {
		c.eachRecordedPath(shape, 0, func(path uint64) {
			paths[i] = append(paths[i], path)
			count[path]++
		})
	}
	for i, own := range paths {
		slices.SortFunc(own, func(a, b uint64) int { return cmp.Or(count[a]-count[b], cmp.Compare(a, b)) })
		if len(own) == 0 {
			own = []uint64{0}
		}
		for rank, path := range own {
			if rank == 0 || count[path] <= common {
				c.byPath[path] = append(c.byPath[path], i)
			}
		}
	}
}

func below(path uint64, name string) uint64 { return record.Entry(record.Hash(name), path) }

func (c *catalog) eachRecordedPath(node *record.Node, path uint64, yield func(uint64)) {
	for _, child := range node.Children {
		yield(below(path, child.Name))
		if !strings.HasPrefix(child.Name, memberPrefix) {
			c.eachRecordedPath(child, below(path, child.Name), yield)
			continue
		}
		if c.nested[path] == nil {
			c.nested[path] = &catalog{}
		}
		c.nested[path].add(child)
	}
}

func (c *catalog) eachLivePath(at *plan.Cursor, value any, path uint64, yield func(uint64)) {
	var child plan.Cursor
	switch v := value.(type) {
	case schema.Object:
		for name, inner := range v {
			yield(below(path, name))
			child = at.Child(name)
			c.eachLivePath(&child, inner, below(path, name), yield)
		}
	case []any:
		items := at.Items(v)
		for j, item := range v {
			if child = items.At(j); items.Keys != nil {
				yield(below(path, items.Keys[j]))
				c.eachLivePath(&child, item, below(path, items.Keys[j]), yield)
			} else if nested := c.nested[path]; nested != nil {
				for _, member := range nested.containedIn(&child, item) {
					yield(below(path, member.Name))
				}
			}
		}
	}
}
