package ownership

import (
	"cmp"
	"slices"

	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

// pattern is a node in a trie of paths, with which one walk of a set serves any number of them.
type pattern struct {
	next map[edge]*pattern
	ends bool // a path ends here
}

// edge is a step, or a part of one. A step to a list item is an edge for each key that it names, in order, and
// then one for its place among the items with that key.
type edge struct {
	kind  fieldpath.Kind
	key   fieldpath.Key
	index int
}

var (
	everyChild = edge{kind: fieldpath.Wildcard}
	// In managedFields no two items have the same key, so each is the first.
	firstItem = edge{kind: fieldpath.Keyed, index: 1}
)

// newPatterns returns the trie of paths, and for each path the nodes from the root to its end.
func newPatterns(paths []fieldpath.Path) (root *pattern, trails [][]*pattern) {
	root = &pattern{}
	for _, path := range paths {
		p, trail := root, []*pattern{root}
		for _, step := range path {
			p = p.extend(step)
			trail = append(trail, p)
		}
		p.ends, trails = true, append(trails, trail)
	}
	return root, trails
}

func (p *pattern) extend(step fieldpath.Step) *pattern {
	if step.Kind != fieldpath.Keyed {
		return p.child(edgeOf(step))
	}
	for _, key := range slices.SortedFunc(slices.Values(step.Keys), func(a, b fieldpath.Key) int { return cmp.Compare(a.Name, b.Name) }) {
		p = p.child(edge{kind: fieldpath.Keyed, key: key})
	}
	return p.child(edge{kind: fieldpath.Keyed, index: max(step.Index, 1)})
}

func edgeOf(step fieldpath.Step) edge {
	return edge{kind: step.Kind, key: fieldpath.Key{Name: step.Name}, index: step.Index}
}

func (p *pattern) child(e edge) *pattern {
	if p.next == nil {
		p.next = map[edge]*pattern{}
	}
	if p.next[e] == nil {
		p.next[e] = &pattern{}
	}
	return p.next[e]
}

// follow returns the nodes one step below patterns whose step selects element, as [fieldpath.Step.Selects] does.
func follow(patterns []*pattern, element smd.PathElement) (found []*pattern) {
	step := stepOf(element)
	for _, p := range patterns {
		found = p.appendChild(found, everyChild)
		if step.Kind == fieldpath.Keyed {
			found = p.appendItems(found, step.Keys)
		} else {
			found = p.appendChild(found, edgeOf(step))
		}
	}
	return found
}

func (p *pattern) appendChild(found []*pattern, e edge) []*pattern {
	if child := p.next[e]; child != nil {
		return append(found, child)
	}
	return found
}

// appendItems finds the steps that name some of keys, which a set holds in the order of their names.
func (p *pattern) appendItems(found []*pattern, keys []fieldpath.Key) []*pattern {
	for i, key := range keys {
		if child := p.next[edge{kind: fieldpath.Keyed, key: key}]; child != nil {
			found = child.appendItems(found, keys[i+1:])
		}
	}
	return p.appendChild(found, firstItem)
}

// under returns the members of set that are at or below one of the paths.
func under(set *smd.Set, paths ...fieldpath.Path) *smd.Set {
	root, _ := newPatterns(paths)
	return selected(set, []*pattern{root})
}

func selected(set *smd.Set, patterns []*pattern) *smd.Set {
	if anyEnds(patterns) {
		return set
	}
	found := &smd.Set{}
	for element := range set.Members.All() {
		if anyEnds(follow(patterns, element)) {
			found.Members.Insert(element)
		}
	}
	for element := range set.Children.All() {
		if rest := follow(patterns, element); len(rest) > 0 {
			if below := selected(set.WithPrefix(element), rest); !below.Empty() {
				*found.Children.Descend(element) = *below
			}
		}
	}
	return found
}

func anyEnds(patterns []*pattern) bool {
	return slices.ContainsFunc(patterns, func(p *pattern) bool { return p.ends })
}

// survey says at which nodes of a trie some sets have members.
type survey struct {
	owned    map[*pattern]bool // at the node or below it
	hasParts map[*pattern]bool // below it
}

func (p *pattern) survey(sets ...*smd.Set) survey {
	s := survey{owned: map[*pattern]bool{}, hasParts: map[*pattern]bool{}}
	for _, set := range sets {
		s.visit(set, []*pattern{p})
	}
	return s
}

func (s survey) visit(set *smd.Set, patterns []*pattern) {
	if set.Empty() {
		return
	}
	for _, p := range patterns {
		s.owned[p], s.hasParts[p] = true, true
	}
	for element := range set.Members.All() {
		for _, p := range follow(patterns, element) {
			s.owned[p] = true
		}
	}
	for element := range set.Children.All() {
		if rest := follow(patterns, element); len(rest) > 0 {
			s.visit(set.WithPrefix(element), rest)
		}
	}
}
