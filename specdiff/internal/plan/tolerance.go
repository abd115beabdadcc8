package plan

import "github.com/reconcilekit/reconcilekit/internal/schema"

// Tolerance says which additions are tolerated. It is inherited by everything below a path.
type Tolerance uint8

// The tolerances.
const (
	ByType        Tolerance = iota // all but new members of atomic lists and maps
	ExactByType                    // only known defaults, and members of lists that others are known to add to
	ExactByOption                  // only known defaults
	AllAdditions
)

// IsExact reports whether an added field is a difference.
func (t Tolerance) IsExact() bool { return t == ExactByType || t == ExactByOption }

// within returns the tolerance inside a value of that type.
func (t Tolerance) within(typ *schema.Type) Tolerance {
	if t == ByType && typ.Exact {
		return ExactByType
	}
	return t
}

// Replaced returns the tolerance inside an atomic value that a server-side apply replaces whole.
func (t Tolerance) Replaced(typ *schema.Type) Tolerance {
	switch {
	case t == AllAdditions:
		return t
	case typ.Refilled:
		return ExactByType
	}
	return ExactByOption
}

// Closes reports whether a list or map of that type may have no members but the desired ones.
func (t Tolerance) Closes(typ *schema.Type) bool {
	switch t {
	case ByType:
		return typ.Atomic && !typ.Shared && typ.Kind != schema.Struct
	case ExactByType:
		return !typ.Shared
	}
	return t == ExactByOption
}
