// Package kept is what package children and a pass.Keeper know of each other.
package kept

import (
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// ReasonGroup is the reason of a child that waits for another of its group.
const ReasonGroup = "Group"

// A Keeper is the inside of a pass.Keeper.
type Keeper interface {
	pass.Keeper
	// Group names the children with which it shares a budget, or is empty.
	Group() string
	// Drains reports whether its child has to be emptied before it is pruned.
	Drains() bool
	// Open checks the request, and begins one pass over a child.
	Open(Task) (Child, error)
}

// A Task is what stays the same during a pass.
type Task struct {
	View     *observe.View
	Entry    *observe.Entry
	Marker   *object.Marker
	Manager  string
	Options  []specdiff.Option
	Adopt    bool
	Features resize.Features
	// Desired returns the child with its checksum, to read.
	Desired func() pass.Object
	// Retiring says that the child is no longer wanted, and is only to be emptied.
	Retiring bool
	// Group returns the children of its group, itself among them. It may be nil.
	Group func() []Child
}

// A Child plans for one child.
type Child interface {
	// Plan is a planner. The child is as desired and healthy, or else empty, if no finding bears on Ready. held says
	// why no write may begin, if that is so. With confirm the findings rest on the server's word.
	Plan(p *plan.Plan, held string, confirm bool)
	// Preview is a planner that adds no write, and returns what running to the end would do.
	Preview(p *plan.Plan) []pass.Change
	// Close ends the pass, and returns the message for a child that is ready.
	Close() string
}
