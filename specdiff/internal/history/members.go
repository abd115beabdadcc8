package history

import (
	"maps"
	"slices"
	"strings"

	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// List is the history of a list's items.
type List struct {
	Cursor
	desired, live *plan.Items

	wanted  []*record.Node // the record of each desired item; only where keys are missing or repeat
	unions  map[string]*record.Node
	dropped map[string]int // keyed: how many items of each key were ours, and are no longer desired

	recognition                // keyless: which live items are our members
	others      [][]Other      // and who else has recorded each
	lost        []*record.Node // the members that we drop, and that no item is
}

// List returns the history of the items of the list here.
func (h Cursor) List(desired, live *plan.Items) *List {
	l := &List{Cursor: h, desired: desired, live: live}
	if h.Owned != nil && (live.Keys == nil || desired.RepeatsKeys() || live.RepeatsKeys()) {
		l.Cursor = h.Since(h.Owned, record.New("", l.wantedRecords()))
	}
	if l.Owned != nil && live.Keys != nil {
		l.dropped = make(map[string]int, len(l.Owned.Children))
		for _, node := range l.Owned.Children {
			l.dropped[node.Name]++
		}
		for i, key := range desired.Keys {
			if !desired.Ignored(i) {
				l.dropped[key]--
			}
		}
	}
	return l
}

func (l *List) wantedRecords() (nodes []*record.Node) {
	if l.wanted == nil {
		l.wanted = recordEach(l.desired)
	}
	for _, node := range l.wanted {
		if node != nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// Recognise finds which of our recorded members each live item of a list without keys is. It returns, for each
// desired item, the live one that is the same member unchanged, or a negative number.
func (l *List) Recognise() (unchanged []int) {
	recorded := l.wantedRecords() // without a record of its own, the best guess is that nothing has changed
	if l.Owned != nil {
		recorded = l.Owned.Children
	}
	l.recognition = recogniseOrGuess(l.live, recorded, l.Owned == nil && l.State != Settled)
	byName := map[string][]int{}
	for j, member := range l.was {
		if member != nil {
			byName[member.Name] = append(byName[member.Name], j)
		}
	}
	unchanged = make([]int, len(l.wanted))
	for i, member := range l.wanted {
		if unchanged[i] = -1; member != nil && len(byName[member.Name]) > 0 {
			unchanged[i], byName[member.Name] = byName[member.Name][0], byName[member.Name][1:]
		}
	}
	return unchanged
}

// Child returns the history of the items with a key. What we set in any repeat of it counts for each.
func (l *List) Child(key string, at *plan.Cursor) Cursor {
	if len(l.Owned.Named(key)) < 2 {
		return l.Cursor.Child(key, at)
	}
	if l.unions == nil {
		l.unions = map[string]*record.Node{}
	}
	if l.unions[key] == nil {
		l.unions[key] = l.Owned.Union(key)
	}
	return l.child(l.unions[key], key, at)
}

// Item returns the history of an item of which nothing is recorded.
func (l *List) Item() Cursor { return Cursor{State: l.State, rearranged: l.rearranged, apply: l.apply} }

// Member returns the history of the live member j, which the desired member i is about to be written over.
// Matches says whether it matches as it is. The result is Settled if there is then nothing to do, and has no
// Owned if j is not known to be ours.
func (l *List) Member(i, j int, matches bool) Cursor {
	h := l.Item()
	if l.was == nil || l.Owned == nil && l.State != Settled {
		return h
	}
	wanted := l.wanted[i].Name
	if matches && l.was[j] != nil && l.was[j].Name == wanted {
		return Cursor{State: Settled}
	}
	if matches && l.missing[wanted] > 0 { // it may be this member still, with what others have added
		l.missing[wanted]--
		return Cursor{State: Settled}
	}
	h.Owned, h.State, h.rearranged = l.was[j], Changed, h.rearranged || matches && l.State == Settled
	if matches && l.apply == nil {
		h.Others = l.OthersOf(j)
	}
	if matches && h.Owned == nil && l.Owned != nil && l.live.List.IsClosed(l.live.Values) {
		h.Owned = l.takeLost(j)
	}
	return h
}

// takeLost returns the member that the live item j is likeliest to have been before someone changed a value in it,
// among those that we drop and that no item is. It is nil if there is none.
func (l *List) takeLost(j int) *record.Node {
	const mostTried = 8 // or else many changed members would cost quadratic time
	if l.lost == nil && len(l.Owned.Children) > 0 {
		surplus := maps.Clone(l.missing)
		for _, member := range l.wantedRecords() {
			surplus[member.Name]--
		}
		l.lost = slices.DeleteFunc(slices.Clone(l.Owned.Children), func(member *record.Node) bool {
			surplus[member.Name]--
			return surplus[member.Name] < 0
		})
	}
	at, best, bestScore := l.live.At(j), -1, 0
	for k, member := range l.lost[:min(len(l.lost), mostTried)] {
		if score, _ := presence(&at, l.live.Values[j], member); best < 0 || score > bestScore {
			best, bestScore = k, score
		}
	}
	if best < 0 {
		return nil
	}
	member := l.lost[best]
	l.lost[best], l.lost = l.lost[0], l.lost[1:]
	return member
}

// KeeperOfOrder returns a senior owner who has recorded live items that do not stand as we want them, or "".
// Positions are those of our items, in our order. If both owners put them in order, they would do so for ever.
func (l *List) KeeperOfOrder(positions []int) string {
	last := map[string]int{}
	for _, j := range positions {
		for _, other := range l.othersOfItem(j) {
			if other.Senior && j < last[other.Owner] {
				return other.Owner
			}
			last[other.Owner] = j
		}
	}
	return ""
}

// OtherOwnerOf returns another owner who has recorded a live item, or "". In managedFields that is no obstacle.
func (l *List) OtherOwnerOf(j int) string {
	if others := l.othersOfItem(j); len(others) > 0 && l.apply == nil {
		return others[0].Owner
	}
	return ""
}

func (l *List) othersOfItem(j int) []Other {
	if l.live.Keys == nil {
		return l.OthersOf(j)
	}
	return slices.DeleteFunc(slices.Clone(l.Others), func(other Other) bool { return other.Node.Child(l.live.Keys[j]) == nil })
}

// Extra returns the history of a live item that desired lacks, and whether it was ours. At is its cursor.
func (l *List) Extra(j int, at *plan.Cursor) (_ Cursor, wasOurs bool) {
	if l.live.Keys == nil {
		return Cursor{Others: l.OthersOf(j), apply: l.apply}, l.was != nil && l.was[j] != nil && (l.Owned != nil || l.State == Settled)
	}
	key := l.live.Keys[j]
	if wasOurs = l.dropped[key] > 0; wasOurs {
		l.dropped[key]--
	}
	h := l.Child(key, at)
	if l.apply == nil {
		h.Others = append(h.Others, l.OthersOf(j)...)
	}
	return h, wasOurs
}

// OthersOf returns the other owners who have recorded a live item, where they or we know no key for it. Of a custom
// resource's list one owner may know the key, from its Go type or an option, and another not.
func (l *List) OthersOf(j int) []Other {
	if len(l.Others) == 0 {
		return nil
	}
	if l.others == nil {
		l.others = make([][]Other, len(l.live.Values))
		for _, other := range l.Others {
			var was []*record.Node
			switch recorded := other.Node.Children; {
			case slices.ContainsFunc(recorded, func(node *record.Node) bool { return strings.HasPrefix(node.Name, memberPrefix) }):
				live := *l.live
				if live.Keys != nil { // only then may its items be deferred
					live.Values = tree.Plain(live.Values).([]any)
				}
				was = recognise(&live, recorded).was
			case l.live.Keys == nil && l.apply == nil:
				was = recogniseByKey(l.live, recorded)
			}
			for k, member := range was {
				if member != nil {
					l.others[k] = append(l.others[k], other.at(member))
				}
			}
		}
	}
	return l.others[j]
}
