package rollout

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Pending holds the steps that have been ordered and that the cache does not show yet. It is made to be a
// field of a custom resource's status, and is the zero value when nothing is pending. Store it and pass it
// back as it is.
//
// Nobody can tell whether such a step was sent, so it counts against the budget, and each plan repeats it.
// One that is no longer wanted or allowed is withheld instead, and forgotten once the cache has had
// time to show it.
type Pending struct {
	// Version is that of the format.
	// +optional
	Version int32 `json:"version,omitempty"`

	// Steps are sorted by name.
	// +optional
	// +listType=atomic
	Steps []PendingStep `json:"steps,omitempty"`
}

// PendingStep is one step that has been ordered and that the cache does not show yet.
type PendingStep struct {
	// Action is Create, UpdateInPlace or Delete, or Unknown in place of a record that could not be read.
	Action string `json:"action"`

	// Name is the member's name.
	// +optional
	Name string `json:"name,omitempty"`

	// Ordinal is that of a member to create.
	// +optional
	Ordinal int32 `json:"ordinal,omitempty"`

	// UID is that of a member to update or delete.
	// +optional
	UID types.UID `json:"uid,omitempty"`

	// From is the revision of a member to update.
	// +optional
	From string `json:"from,omitempty"`

	// WithheldAt is when plans stopped repeating the step.
	// +optional
	WithheldAt *metav1.Time `json:"withheldAt,omitempty"`
}

const (
	pendingVersion = 1

	// maxPending keeps the owner's status small, and a burst of writes short.
	maxPending = 250

	pendingCreate  = "Create"
	pendingInPlace = "UpdateInPlace"
	pendingDelete  = "Delete"
	pendingUnknown = "Unknown"
)

// DeepCopyInto copies p into out, as generated code for a custom resource expects.
func (p *Pending) DeepCopyInto(out *Pending) {
	if p == nil || out == nil {
		return
	}
	*out = Pending{Version: p.Version, Steps: slices.Clone(p.Steps)}
	for i := range out.Steps {
		out.Steps[i].WithheldAt = out.Steps[i].WithheldAt.DeepCopy()
	}
}

// DeepCopy returns a copy of p that shares no memory with it.
func (p *Pending) DeepCopy() *Pending {
	if p == nil {
		return nil
	}
	out := &Pending{}
	p.DeepCopyInto(out)
	return out
}

// readable returns the steps of p. For a newer or damaged record it returns one Unknown step, which holds
// everything back until whatever that record ordered has had time to show.
func (p *Pending) readable() []PendingStep {
	unknown := []PendingStep{{Action: pendingUnknown}}
	if p.Version != pendingVersion && (p.Version != 0 || len(p.Steps) > 0) {
		return unknown
	}
	names := map[string]bool{}
	for _, s := range p.Steps {
		if !s.wellFormed() || names[s.Name] {
			return unknown
		}
		names[s.Name] = true
	}
	return p.Steps
}

func (s *PendingStep) wellFormed() bool {
	switch s.Action {
	case pendingCreate:
		return s.Name != ""
	case pendingInPlace:
		return s.Name != "" && s.UID != "" && s.From != ""
	case pendingDelete:
		return s.Name != "" && s.UID != ""
	}
	return s.Action == pendingUnknown && s.Name == ""
}

// shownBy says whether the cache has caught up with s. m is the member in its place, if there is one.
func (s *PendingStep) shownBy(m *member) bool {
	switch {
	case s.Action == pendingUnknown:
		return false
	case s.Action == pendingCreate:
		return m != nil
	case m == nil || m.UID != s.UID || m.Terminating:
		return true
	}
	return s.Action == pendingInPlace && (m.InFlight != nil || m.Revision != s.From)
}

// loadPending keeps the stored steps that may still take effect, and marks the members that they name.
func (p *pass) loadPending() {
	steps := p.Pending.readable()
	if len(steps) == 0 {
		return
	}
	byName := make(map[string]*member, len(steps))
	for _, s := range steps {
		byName[s.Name] = nil
	}
	for _, m := range p.members {
		if _, named := byName[m.Name]; named {
			byName[m.Name] = m
		}
	}
	for _, s := range steps {
		m := byName[s.Name]
		if m == nil && s.Action == pendingCreate && p.stable() {
			m = p.withOrdinal(s.Ordinal)
		}
		if s.shownBy(m) || (s.WithheldAt != nil && !p.Now.Before(s.WithheldAt.Add(p.MaxCacheLag))) {
			continue
		}
		p.pending[s.Name] = pendingStep{PendingStep: s}
		switch s.Action {
		case pendingCreate:
			p.unseen = append(p.unseen, s.Name)
		case pendingInPlace:
			m.pending = UpdateInPlace
		case pendingDelete:
			m.pending = Delete
		default:
			p.blind = true
		}
	}
	slices.Sort(p.unseen)
}

// pendingStep is a stored step, and whether this plan sends it.
type pendingStep struct {
	PendingStep
	sent bool
}

// hasRoom says whether a step for the named member fits into the record.
func (p *pass) hasRoom(name string) bool {
	_, known := p.pending[name]
	return known || len(p.pending) < maxPending
}

// storePending returns the record to store. It is the same for a plan and its repeats, so that these need
// no new write.
func (p *pass) storePending() Pending {
	if len(p.pending) == 0 {
		return Pending{}
	}
	// A stored time has whole seconds. Rounding up keeps a step for no less than MaxCacheLag.
	now := p.Now.Add(time.Second - 1).Truncate(time.Second).UTC()
	steps := make([]PendingStep, 0, len(p.pending))
	for _, s := range p.pending {
		switch {
		case s.sent:
			p.lookAgain(p.Now.Add(p.MaxCacheLag))
		case s.WithheldAt == nil || s.WithheldAt.After(now.Add(p.MaxCacheLag)): // or by a clock that ran ahead
			s.WithheldAt = &metav1.Time{Time: now}
		default:
			s.WithheldAt = s.WithheldAt.DeepCopy()
		}
		if s.WithheldAt != nil {
			p.lookAgain(s.WithheldAt.Add(p.MaxCacheLag))
		}
		steps = append(steps, s.PendingStep)
	}
	slices.SortFunc(steps, func(a, b PendingStep) int { return cmp.Compare(a.Name, b.Name) })
	return Pending{Version: pendingVersion, Steps: steps}
}
