package history

import (
	"maps"
	"slices"
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
)

// recognition says which recorded member each item of a list without keys is.
type recognition struct {
	was     []*record.Node // nil for an item that is none
	fit     []int          // how much of the item that member explains
	missing map[string]int // how many of each member no item is
}

// recognise finds recorded members among live items, each in one item at most.
//
// An item has the values of every member that it extends, so {host: a, admin: true} could be {host: a}. Items
// that are just what was recorded therefore come first, and the rest are assigned so that most members are found.
func recognise(live *plan.Items, recorded []*record.Node) recognition {
	return recogniseOrGuess(live, recorded, false)
}

// recogniseOrGuess is recognise. A guess, on which no removal rests, is spared the search among many shapes.
func recogniseOrGuess(live *plan.Items, recorded []*record.Node, guess bool) recognition {
	n := len(live.Values)
	a := assignment{recognition: recognition{make([]*record.Node, n), make([]int, n), make(map[string]int, len(recorded))}}
	byName := make(map[string]*record.Node, len(recorded))
	for _, member := range recorded {
		a.missing[member.Name]++
		byName[member.Name] = member
	}
	var rest []int
	var at plan.Cursor
	for j, item := range live.Values {
		if at = live.At(j); at.Ignored() || len(recorded) == 0 {
			continue
		}
		if name := memberRecord(&at, item).Name; a.missing[name] > 0 {
			a.missing[name]--
			a.was[j], a.fit[j] = byName[name], size(byName[name])
		} else {
			rest = append(rest, j)
		}
	}
	rest = a.assignAlike(live, recorded, rest)
	var left catalog
	for _, member := range recorded {
		if len(rest) > 0 && a.missing[member.Name] > 0 {
			left.add(member)
		}
	}
	if len(left.shapes) > 0 && (!guess || len(left.shapes) <= manyShapes) {
		a.candidates, a.holders, a.visited = map[int][]candidate{}, map[string][]int{}, map[string]bool{}
		for _, j := range rest {
			at = live.At(j)
			if a.candidates[j] = left.containedIn(&at, live.Values[j]); a.assign(j) {
				clear(a.visited) // after a failure, what was visited is still a dead end
			}
		}
	}
	return a.recognition
}

// recogniseByKey returns, for each live item, the one that another owner has recorded under a key whose fields we do
// not know. The item has each part of that key as a value, and one in a field that the record leaves implied.
func recogniseByKey(live *plan.Items, recorded []*record.Node) []*record.Node {
	parts := func(node *record.Node) []string {
		return strings.FieldsFunc(node.Name, func(r rune) bool { return r == '|' })
	}
	byFirstPart := map[string][]*record.Node{}
	for _, node := range recorded {
		if key := parts(node); len(key) > 0 {
			byFirstPart[key[0]] = append(byFirstPart[key[0]], node)
		}
	}
	was := make([]*record.Node, len(live.Values))
	for j, item := range live.Values {
		object, _ := schema.Open(item).(schema.Object)
		holders := map[string][]string{} // fields, by their value
		for name, value := range object {
			if schema.IsScalar(value) {
				holders[schema.Text(value)] = append(holders[schema.Text(value)], name)
			}
		}
		for _, text := range slices.Sorted(maps.Keys(holders)) {
			for _, node := range byFirstPart[text] {
				complete, implied := true, false
				for _, part := range parts(node) {
					complete = complete && holders[part] != nil
					implied = implied || slices.ContainsFunc(holders[part], func(name string) bool { return node.Child(name) == nil })
				}
				if complete && implied {
					was[j] = node
				}
			}
		}
	}
	return was
}

type assignment struct {
	recognition
	candidates map[int][]candidate // the members that an item may be, the likeliest first
	holders    map[string][]int    // the items that a member has been assigned to
	visited    map[string]bool
}

// assign gives an item a member, if need be by finding another for the item that has it.
func (a *assignment) assign(j int) bool {
	for _, member := range a.candidates[j] {
		if a.missing[member.Name] > 0 {
			a.missing[member.Name]--
			a.was[j], a.fit[j], a.holders[member.Name] = member.Node, member.fit, append(a.holders[member.Name], j)
			return true
		}
	}
	for _, member := range a.candidates[j] {
		if a.visited[member.Name] {
			continue
		}
		a.visited[member.Name] = true
		for k, holder := range a.holders[member.Name] {
			if a.assign(holder) {
				a.was[j], a.fit[j], a.holders[member.Name][k] = member.Node, member.fit, j
				return true
			}
		}
	}
	return false
}
