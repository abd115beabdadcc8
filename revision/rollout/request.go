package rollout

import (
	"fmt"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
)

// Request is everything that a plan depends on.
type Request struct {
	Strategy Strategy

	// Name is the owner's name. A new member is called Name-ordinal, or in an Anonymous set Name-suffix.
	// It is required when a member has to be created.
	Name string

	// Replicas is how many members there are to be. It is required, so that forgetting it deletes nothing.
	Replicas *int32

	// Members are all of the set's members, terminating ones included, in any order.
	Members []Member

	// Update is the revision to roll to, and without one nothing is done. Current is the revision that
	// members which are held back are rebuilt from, by default Update.
	Current, Update string

	// Now is required.
	Now time.Time

	// Pending is the last [Plan.Pending] that was stored.
	Pending Pending

	// MaxCacheLag is the longest that Members may take to show a write, by default a minute. It matters
	// only when a pending step is no longer wanted: see [Pending].
	MaxCacheLag time.Duration

	// Veto, if set, is asked before each deletion and before each in-place update begins, once the budget
	// allows it. It returns why that must not happen now, or "" to let it.
	//
	// chosen holds the other members that are spoken for, although they may look healthy: those chosen in
	// this pass, those with a pending step, and those in flight. Veto must not change or keep it.
	Veto func(candidate Member, action Action, chosen []Member) (why string)
}

const defaultMaxCacheLag = time.Minute

// validate returns the first fault of r.
func (r *Request) validate() *field.Error {
	if err := r.Strategy.validate(); err != nil {
		return err
	}
	switch {
	case r.Replicas == nil:
		return field.Required(field.NewPath("Replicas"), "")
	case *r.Replicas < 0:
		return field.Invalid(field.NewPath("Replicas"), *r.Replicas, notNegative)
	case *r.Replicas > math.MaxInt32-r.Strategy.StartOrdinal:
		return field.Invalid(field.NewPath("Replicas"), *r.Replicas, "must not take the ordinals past 2147483646")
	case r.Now.IsZero():
		return field.Required(field.NewPath("Now"), "")
	case r.MaxCacheLag < 0:
		return field.Invalid(field.NewPath("MaxCacheLag"), r.MaxCacheLag.String(), notNegative)
	}
	return r.validateMembers()
}

func (r *Request) validateMembers() *field.Error {
	stable := r.Strategy.Mode != Anonymous
	names, ordinals := make(map[string]bool, len(r.Members)), make(map[int32]bool, len(r.Members))
	for i := range r.Members {
		m := &r.Members[i]
		at := func(name string) *field.Path { return field.NewPath("Members").Key(m.Name).Child(name) }
		switch {
		case m.Name == "":
			return field.Required(field.NewPath("Members").Index(i).Child("Name"), "")
		case names[m.Name]:
			return field.Duplicate(at("Name"), m.Name)
		case m.UID == "":
			return field.Required(at("UID"), "it tells a member from its replacement")
		case m.Revision == "":
			return field.Required(at("Revision"), "")
		case m.Method < Unassessed || m.Method > Blocked:
			return field.NotSupported(at("Method"), m.Method.String(), methodNames)
		case stable && m.Ordinal < 0:
			return field.Invalid(at("Ordinal"), m.Ordinal, "a member needs an ordinal unless the mode is Anonymous")
		case stable && ordinals[m.Ordinal]:
			return field.Duplicate(at("Ordinal"), m.Ordinal)
		}
		names[m.Name] = true
		if stable {
			ordinals[m.Ordinal] = true
		}
	}
	return nil
}

func badInput(err *field.Error) error {
	return fmt.Errorf("rollout: %w", excerpt.Error(err))
}
