package roll

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// State is what a rollout has to remember. It is a stored format.
type State struct {
	Pending rollout.Pending `json:"pending,omitzero"`
	// Replaced lists the pods that were deleted and whose successors have not been seen ready, by name.
	Replaced []Replaced `json:"replaced,omitempty"`
}

// Replaced names a pod that was deleted.
type Replaced struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
}

// maxReplaced keeps the state small. A pod beyond it is merely not known to be broken.
const maxReplaced = 250

func (s *State) replaced() map[string]types.UID {
	uids := make(map[string]types.UID, len(s.Replaced))
	for _, r := range s.Replaced {
		uids[r.Name] = r.UID
	}
	return uids
}

func (ro *Rollout) nextState() State {
	pending := make(map[string]bool, len(ro.Plan.Pending.Steps))
	for _, step := range ro.Plan.Pending.Steps {
		pending[step.Name] = true
	}
	uids := ro.request.State.replaced()
	full := len(ro.pods) >= int(ro.request.Replicas)
	maps.DeleteFunc(uids, func(name string, uid types.UID) bool {
		switch a := ro.pods[name]; {
		case a == nil:
			return full // scaled away
		case uidOf(a.pod) != uid:
			return a.ready
		default:
			return !pending[name] && a.pod.DeletionTimestamp == nil // it was spared after all
		}
	})
	for _, step := range ro.Plan.Steps {
		if step.Action == rollout.Delete {
			// An entry that stays tells that the pod at hand has never been ready, until it has gone.
			if _, listed := uids[step.Name]; !listed && len(uids) < maxReplaced {
				uids[step.Name] = step.UID
			}
		}
	}
	state := State{Pending: ro.Plan.Pending}
	for name, uid := range uids {
		state.Replaced = append(state.Replaced, Replaced{name, uid})
	}
	slices.SortFunc(state.Replaced, func(a, b Replaced) int { return cmp.Compare(a.Name, b.Name) })
	return state
}

// withoutUnsent drops each withheld step whose pod the server still has as the cache shows it. That step was never
// sent, and would otherwise hold its share of the budget until the cache had had time to show it.
func (ro *Rollout) withoutUnsent(pending rollout.Pending) rollout.Pending {
	pending.Steps = slices.DeleteFunc(slices.Clone(pending.Steps), func(step rollout.PendingStep) bool {
		a := ro.pods[step.Name]
		if step.WithheldAt == nil || a == nil || ro.request.Update == "" {
			return false
		}
		stored := Target(a.pod.Namespace, a.pod.Name)
		answer := ro.journal.Send(pass.Call{
			Verb: pass.Get, Object: stored, Reason: "CheckPending", Message: "A step for pod " + step.Name + " may or may not have been sent.",
		})
		return answer.Verdict == journal.Done && stored.ResourceVersion == a.pod.ResourceVersion && stored.UID == a.pod.UID
	})
	return pending
}
