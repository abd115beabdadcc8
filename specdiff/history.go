package specdiff

import (
	"slices"
	"strconv"

	"github.com/reconcilekit/reconcilekit/internal/record"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// recordOf returns the paths that a desired value sets, under a name, or nil if it amounts to absence. Typed
// and unstructured forms of a built-in kind give the same record.
func recordOf(at place, name string, desired any) *record.Node {
	if at.ignored {
		return nil
	}
	var children []*record.Node
	switch d := desired.(type) {
	case schema.Object:
		children = fieldRecords(at, d, nil)
	case []any:
		children = itemRecords(at, d)
	}
	if len(children) == 0 && !at.recordsLeaf(desired) {
		return nil
	}
	return record.New(name, children)
}

// recordsLeaf reports whether a desired value is recorded even with nothing recorded below it.
func (p place) recordsLeaf(desired any) bool {
	switch d := desired.(type) {
	case schema.Object:
		return p.presenceCounts(d)
	case []any:
		return p.field.Optional || len(d) > 0 && p.listKeys() == nil
	}
	return p.field.Optional || p.field.KeepsZero || !p.typ.IsZero(desired)
}

// isImplied reports whether a field is one of its item's keys, which the item's name in the record stands for.
// One with a default is recorded all the same, since it may be left out.
func isImplied(f *schema.Field, name string, keys []string) bool {
	return f.Default == nil && slices.Contains(keys, name)
}

func fieldRecords(at place, desired schema.Object, keys []string) []*record.Node {
	var children []*record.Node
	for name, value := range desired {
		child := at.child(name)
		if isImplied(child.field, name, keys) {
			continue
		}
		if node := recordOf(child, name, value); node != nil {
			children = append(children, node)
		}
	}
	return children
}

func itemRecords(list place, desired []any) []*record.Node {
	if list.listKeys() == nil && list.closed(desired) && allScalars(desired) {
		return nil // a dropped member shows without a record
	}
	var children []*record.Node
	side := itemsOf(list, desired)
	for i, item := range desired {
		switch at := side.place(list, i); {
		case at.ignored:
		case side.keys != nil:
			object, _ := item.(schema.Object)
			children = append(children, record.New(side.keys[i], fieldRecords(at, object, list.listKeys())))
		default:
			children = append(children, memberRecord(at, item))
		}
	}
	return children
}

// memberRecord returns the record of a list item that has no key. It is named by a hash of the values that we
// set in it, so that it can be recognised in live whatever the server has added since.
func memberRecord(at place, desired any) *record.Node {
	node := &record.Node{}
	if !at.tolerance.exact() { // where it is, a dropped field shows without a record
		node = recordOf(at, "", desired)
	}
	sum, _ := fingerprint(at, desired, node, false)
	node.Name = memberName(sum)
	return node
}

func memberName(sum uint64) string { return "#" + strconv.FormatUint(sum>>18, 36) }

// isMember reports whether a live item is the one that a memberRecord was made from.
func isMember(at place, live any, member *record.Node) bool {
	sum, complete := fingerprint(at, live, member, true)
	return complete && memberName(sum) == member.Name
}

// fingerprint hashes the parts of a value that shape names. A list's items count by their own records; with
// verify, complete says whether the list still has them all.
func fingerprint(at place, value any, shape *record.Node, verify bool) (sum uint64, complete bool) {
	object, isObject := value.(schema.Object)
	switch {
	case at.tolerance.exact() || !isObject && shape.IsLeaf():
		eachLeaf(at, value, 0, func(leaf uint64) { sum += leaf })
		return sum, true
	case isObject:
		for _, child := range shape.Children {
			part, complete := fingerprint(at.child(child.Name), object[child.Name], child, verify)
			if !complete {
				return 0, false
			}
			sum += record.Entry(record.Hash(child.Name), part)
		}
		return sum, true
	}
	list, _ := value.([]any)
	return shape.Digest(), !verify || hasAll(at, list, shape.Children)
}

func hasAll(list place, live []any, recorded []*record.Node) bool {
	side := itemsOf(list, live)
	return !slices.ContainsFunc(recorded, func(node *record.Node) bool {
		if side.keys != nil {
			return side.count[node.Name] == 0
		}
		for j, item := range live {
			if isMember(side.place(list, j), item, node) {
				return false
			}
		}
		return true
	})
}

// listHistory tells which live items of a list we set before.
type listHistory struct {
	*listMerge
	// dropped counts, by name, the recorded items that desired no longer has and that have not been found yet.
	dropped map[string]int
	shapes  []*record.Node // one dropped member for each set of fields
}

func newListHistory(m *listMerge) *listHistory {
	h := &listHistory{listMerge: m}
	if m.at.mine == nil {
		return h
	}
	h.dropped = map[string]int{}
	for _, node := range m.at.mine.Children {
		h.dropped[node.Name]++
	}
	for _, node := range itemRecords(m.at, m.desired.values) {
		h.dropped[node.Name]--
	}
	seen := map[uint64]bool{}
	for _, node := range m.at.mine.Children {
		if digest := node.Digest(); m.live.keys == nil && h.dropped[node.Name] > 0 && !seen[digest] {
			h.shapes, seen[digest] = append(h.shapes, node), true
		}
	}
	// Most fields first, since an item also has the values of every member that it extends.
	slices.SortStableFunc(h.shapes, func(a, b *record.Node) int { return len(b.Children) - len(a.Children) })
	return h
}

// takeDropped returns the dropped member that a live item is, if any. Each is returned once.
func (h *listHistory) takeDropped(at place, live any) *record.Node {
	for _, shape := range h.shapes {
		sum, complete := fingerprint(at, live, shape, true)
		if name := memberName(sum); complete && h.dropped[name] > 0 {
			h.dropped[name]--
			return h.at.mine.Child(name)
		}
	}
	return nil
}

// earlierForm returns the record of what a member was, if desired has changed it and live still matches.
func (h *listHistory) earlierForm(at place, desired, live any) *record.Node {
	if len(h.shapes) == 0 {
		return nil
	}
	// Below zero, desired has more of this member than were recorded.
	name := memberRecord(at, desired).Name
	if h.dropped[name] >= 0 {
		return nil
	}
	earlier := h.takeDropped(at, live)
	if earlier != nil {
		h.dropped[name]++
	}
	return earlier
}

// recall returns the place of a live item that desired lacks with its history, and whether it was ours.
func (h *listHistory) recall(at place, j int) (place, bool) {
	if h.live.keys == nil {
		if h.belongsToOthers(j) {
			at.theirs = h.at.theirs
		}
		return at, !h.closed && h.takeDropped(at, h.live.values[j]) != nil
	}
	key := h.live.keys[j]
	wasOurs := h.dropped[key] > 0
	if wasOurs {
		h.dropped[key]--
	}
	return at.recalling(h.at, key, h.live.nth[j]), wasOurs
}

// belongsToOthers reports whether a live item without a key is in another owner's record.
func (m *listMerge) belongsToOthers(j int) bool {
	return slices.ContainsFunc(m.at.theirs, func(list *record.Node) bool {
		return slices.ContainsFunc(list.Children, func(member *record.Node) bool {
			return isMember(m.live.place(m.at, j), m.live.values[j], member)
		})
	})
}
