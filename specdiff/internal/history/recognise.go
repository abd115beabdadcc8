package history

import (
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
