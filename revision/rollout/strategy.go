package rollout

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/enum"
)

// Strategy says how a set is rolled. The zero value is a StatefulSet's default: stable ordinals, in order,
// one member at a time.
type Strategy struct {
	Mode Mode

	// MaxSurge is how many members there may be above Replicas, as a number or a percentage, which rounds
	// up. The default is 0. Only an Anonymous set that scales itself can surge.
	MaxSurge *intstr.IntOrString

	// MaxUnavailable is how far availability may be taken below Replicas, as a number or a percentage,
	// which rounds down. The default is 0. If it and the surge both come to 0, it is 1.
	MaxUnavailable *intstr.IntOrString

	// Partition is how many members are left as they are: those with the lowest ordinals, or in an
	// Anonymous set that many outdated ones. They are rebuilt from the current revision.
	Partition int32

	// StartOrdinal is the first ordinal of an Ordered or Parallel set.
	StartOrdinal int32

	// MinReady is how long a member must be ready before it is available, and how long an in-place update
	// soaks after it is done.
	MinReady time.Duration

	// Paused starts no update, and builds missing members from the current revision. Scaling goes on, and
	// so does an in-place update that has begun.
	Paused bool

	// OnDelete starts no update, but builds missing members from the update revision.
	OnDelete bool

	// UpdateOnly never creates or scales. It is for a set whose members another controller makes, such as
	// a StatefulSet whose own update strategy is OnDelete.
	UpdateOnly bool
}

// Mode says what tells members apart, and so in which order they are handled.
type Mode int8

const (
	// Ordered members have stable ordinals. They are created lowest first, and updated and scaled down
	// highest first, each only while the others are ready.
	Ordered Mode = iota
	// Parallel members have stable ordinals. They are created all at once, and updated and scaled down
	// highest first, as far as the budget goes.
	Parallel
	// Anonymous members are interchangeable. First go those marked for deletion, then the unavailable,
	// then those in the fullest failure domain, oldest first.
	Anonymous
)

var modeNames = []string{"Ordered", "Parallel", "Anonymous"}

// String returns the constant's name.
func (m Mode) String() string { return enum.Name("Mode", m, modeNames...) }

// MarshalText returns the same name, for JSON and logs.
func (m Mode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText reads a mode's name in any case, as from a flag or a file. An empty text is the default, Ordered.
func (m *Mode) UnmarshalText(text []byte) error {
	name := cmp.Or(string(text), Ordered.String())
	i := slices.IndexFunc(modeNames, func(known string) bool { return strings.EqualFold(known, name) })
	switch {
	case m == nil:
		return badInput(field.Required(field.NewPath("Mode"), ""))
	case i < 0:
		return badInput(field.NotSupported(field.NewPath("Mode"), name, modeNames))
	}
	*m = Mode(i)
	return nil
}

// validate returns the first fault of s.
func (s *Strategy) validate() *field.Error {
	at := func(name string) *field.Path { return field.NewPath("Strategy", name) }
	surge, _, surgeOK := amount(s.MaxSurge)
	unavailable, percent, unavailableOK := amount(s.MaxUnavailable)
	switch {
	case s.Mode < Ordered || s.Mode > Anonymous:
		return field.NotSupported(at("Mode"), s.Mode.String(), modeNames)
	case !surgeOK:
		return field.Invalid(at("MaxSurge"), s.MaxSurge.String(), amountSyntax)
	case surge > 0 && s.Mode != Anonymous:
		return field.Forbidden(at("MaxSurge"), "members with stable ordinals cannot surge")
	case surge > 0 && s.UpdateOnly:
		return field.Forbidden(at("MaxSurge"), "a set that creates no members cannot surge")
	case !unavailableOK:
		return field.Invalid(at("MaxUnavailable"), s.MaxUnavailable.String(), amountSyntax)
	case percent && unavailable > 100:
		return field.Invalid(at("MaxUnavailable"), s.MaxUnavailable.String(), "must not be above 100%")
	case s.Partition < 0:
		return field.Invalid(at("Partition"), s.Partition, notNegative)
	case s.StartOrdinal < 0:
		return field.Invalid(at("StartOrdinal"), s.StartOrdinal, notNegative)
	case s.MinReady < 0:
		return field.Invalid(at("MinReady"), s.MinReady.String(), notNegative)
	}
	return nil
}

const (
	amountSyntax = "must be a whole number or a percentage, such as 1 or 25%, and not negative"
	notNegative  = "must not be negative"
)

// amount reads a number or a percentage. Unlike intstr's own reader it takes a number in quotes, as flags
// and chart values give them.
func amount(v *intstr.IntOrString) (n int64, percent, ok bool) {
	switch {
	case v == nil:
		return 0, false, true
	case v.Type == intstr.Int:
		return int64(v.IntVal), false, v.IntVal >= 0
	}
	digits, percent := strings.CutSuffix(v.StrVal, "%")
	n, err := strconv.ParseInt(digits, 10, 32)
	return n, percent, v.Type == intstr.String && err == nil && n >= 0
}

// limits resolves a valid strategy for a set of the given size.
func (s *Strategy) limits(replicas int) (surge, unavailable int) {
	scaled := func(v *intstr.IntOrString, rounding int64) int {
		n, percent, _ := amount(v)
		if percent {
			n = (n*int64(replicas) + rounding) / 100
		}
		return int(min(n, math.MaxInt32-int64(replicas)))
	}
	surge, unavailable = scaled(s.MaxSurge, 99), scaled(s.MaxUnavailable, 0)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return surge, min(unavailable, replicas)
}
