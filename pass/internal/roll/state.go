package roll

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// State is what a rollout has to remember. It is a stored format.
type State struct {
	Pending rollout.Pending `json:"pending,omitzero"`
	// Replaced lists the pods that were deleted and whose successors have not been seen ready, by name.
	Replaced []Replaced `json:"replaced,omitempty"`
	// Disruptions are open from before the first Before until After is done. They are sorted by name.
	Disruptions []Disruption `json:"disruptions,omitempty"`
}

// Replaced names a pod that was deleted.
type Replaced struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
}

// maxReplaced keeps the state small. A pod beyond it is merely not known to be broken.
const maxReplaced = 250

// A Kind is how a pod is disrupted.
type Kind string

// The kinds.
const (
	Resize  Kind = "Resize"
	Replace Kind = "Replace"
	Remove  Kind = "Remove"
)

// A Disruption is one that a hook may have been told of.
type Disruption struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
	Kind Kind      `json:"kind"`
	// From is the pod's revision at the start, for whoever reads the record. Resized says that a resize has been seen in flight since.
	From    string `json:"from,omitempty"`
	Resized bool   `json:"resized,omitempty"`
	// TooLate says that a removal could not be called off.
	TooLate bool `json:"tooLate,omitempty"`
}

// Open returns the disruption of the pod with this name, or nil.
func (s *State) Open(name string) *Disruption {
	if i := slices.IndexFunc(s.Disruptions, func(d Disruption) bool { return d.Name == name }); i >= 0 {
		return &s.Disruptions[i]
	}
	return nil
}

// With returns the state with a disruption, in place of any other of its pod.
func (s State) With(d Disruption) State {
	s = s.without(d.Name)
	s.Disruptions = append(s.Disruptions, d)
	slices.SortFunc(s.Disruptions, func(a, b Disruption) int { return cmp.Compare(a.Name, b.Name) })
	return s
}

func (s State) without(name string) State {
	s.Disruptions = slices.DeleteFunc(slices.Clone(s.Disruptions), func(d Disruption) bool { return d.Name == name })
	return s
}

// Busy names the pods that a stored step or an open disruption is about.
func (s *State) Busy() (names []string) {
	for _, step := range s.Pending.Steps {
		if step.Name != "" {
			names = append(names, step.Name)
		}
	}
	for _, d := range s.Disruptions {
		names = append(names, d.Name)
	}
	return names
}

// nextState is what has to be stored before the actions are taken.
func nextState(ro *Rollout, pending rollout.Pending, actions []action) State {
	state := State{Disruptions: ro.State.Disruptions}
	for _, a := range actions {
		if open := state.Open(a.Name); ro.Hooks.Any() && a.disrupts() && (open == nil || open.UID != a.UID || open.Kind != a.kind) {
			state = state.With(Disruption{Name: a.Name, UID: a.UID, Kind: a.kind, From: a.Revision(), Resized: a.Resizing()})
		}
	}
	state.Pending = nextPending(ro, pending, &state)
	state.Replaced = nextReplaced(ro, actions, state.Busy())
	return state
}

// nextPending goes by the server's word on the pods, which [Assess] has asked for. So a step that is withheld was never
// sent, and one that was sent is kept for as long as the cache does not show it.
func nextPending(ro *Rollout, planned rollout.Pending, state *State) rollout.Pending {
	steps := slices.DeleteFunc(slices.Clone(planned.Steps), func(step rollout.PendingStep) bool {
		return step.Name != "" && step.WithheldAt != nil || state.Open(step.Name) != nil
	})
	for _, step := range ro.State.Pending.Steps {
		planned := slices.ContainsFunc(steps, func(s rollout.PendingStep) bool { return s.Name == step.Name })
		if e, _ := ro.Controller.Locate(step.Name); step.Name != "" && !planned && cacheIsBehind(e) {
			steps = append(steps, step)
		}
	}
	if len(steps) == 0 {
		return rollout.Pending{}
	}
	slices.SortFunc(steps, func(a, b rollout.PendingStep) int { return cmp.Compare(a.Name, b.Name) })
	return rollout.Pending{Version: cmp.Or(planned.Version, ro.State.Pending.Version), Steps: steps}
}

// cacheIsBehind reports whether the cache shows a pod as it was before a deletion or a resize.
func cacheIsBehind(e *observe.Entry) bool {
	if e.Cached == nil || e.Cached == e.Object {
		return false
	}
	cached, err := observe.Convert[corev1.Pod](e.Cached)
	latest := observe.As[corev1.Pod](e)
	if err != nil || latest == nil {
		return err == nil && cached.DeletionTimestamp == nil
	}
	before, now := Pod{Pod: cached}, Pod{Pod: latest}
	return before.DeletionTimestamp == nil &&
		(before.UID != now.UID || now.DeletionTimestamp != nil || before.Resizing() != now.Resizing() || before.Revision() != now.Revision())
}

func nextReplaced(ro *Rollout, actions []action, busy []string) []Replaced {
	replaced := slices.DeleteFunc(slices.Clone(ro.State.Replaced), func(r Replaced) bool {
		switch c := ro.byName[r.Name]; {
		case c == nil:
			_, ordinal := ro.Controller.Locate(r.Name)
			return !inRange(&ro.Request, ordinal)
		case c.UID != r.UID:
			return c.ready
		default:
			return !slices.Contains(busy, r.Name) && c.DeletionTimestamp == nil // it was spared after all
		}
	})
	for _, a := range actions {
		// An entry that stays tells that the pod at hand has never been ready, until it has gone.
		listed := slices.ContainsFunc(replaced, func(r Replaced) bool { return r.Name == a.Name })
		if a.kind == Replace && !listed && len(replaced) < maxReplaced {
			replaced = append(replaced, Replaced{a.Name, a.UID})
		}
	}
	slices.SortFunc(replaced, func(a, b Replaced) int { return cmp.Compare(a.Name, b.Name) })
	return replaced
}
