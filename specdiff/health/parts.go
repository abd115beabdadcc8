package health

// This file finds the parts of a status that may have a verdict of their own, such as its members.

import (
	"fmt"
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
)

const (
	// nearParts is the depth down to which a part is taken for a member, and not for a member's detail.
	nearParts = 2
	// The limits end the search in a cyclic status.
	maxDepth, maxParts = 16, 50_000
)

// A part is a status, or an object somewhere inside it.
type part struct {
	fields
	path  string
	depth int
}

// partsOf returns the status and then its parts, nearest first and under the names that count, and whether those are all.
func partsOf(status fields, counts func(name string) bool) (parts []part, complete bool) {
	parts = []part{{status, "status", 0}}
	for i := 0; i < len(parts); i++ {
		p := parts[i]
		if p.depth > maxDepth || len(parts) > maxParts {
			return parts, false
		}
		for _, name := range p.names() {
			inner, items := p.at(name), p.list(name)
			if inner == nil && items == nil || name == "conditions" && inner == nil || !counts(name) {
				continue
			}
			path := p.path + "." + excerpt.Of(name)
			switch {
			case isCondition(inner):
				parts = append(parts, part{fields{"conditions": []any{p.fields[name]}}, path, p.depth + 1})
			case inner != nil:
				parts = append(parts, part{inner, path, p.depth + 1})
			case slices.ContainsFunc(items, isCondition):
				parts = append(parts, part{fields{"conditions": p.fields[name]}, path, p.depth + 1})
			default:
				for j, item := range items {
					parts = append(parts, part{item, fmt.Sprintf("%s[%d]", path, j), p.depth + 1})
				}
			}
		}
	}
	return parts, true
}

func isCondition(f fields) bool {
	c := condition{name: f.text("type"), status: f.text("status")}
	return c.name != "" && (c.isTrue() || c.isFalse() || c.status == "Unknown")
}

// statesItself reports whether a part has a verdict in so many words, which can stand against that of the whole.
func (p part) statesItself() bool {
	return slices.ContainsFunc(p.names(), func(name string) bool {
		return phaseFields.Has(name) || summarySwitches.Has(name) || name == "conditions"
	}) || len(talliesOf(nil, p.fields)) > 0
}

// locate says in a status which part it is about.
func (p part) locate(status Status) Status {
	if status.State != Unknown && status.Reason != ReasonUnobserved {
		status.Message = "in " + p.path + ", " + status.Message
	}
	return status
}

func (p part) unreadable(name string) Status {
	return Status{Unknown, ReasonUnreadable, p.path + "." + excerpt.Of(name) + " may hold a verdict, which no convention explains"}
}
