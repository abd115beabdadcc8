package rollout

import (
	"math"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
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

// String returns the constant's name.
func (m Mode) String() string { return enumName("Mode", m, "Ordered", "Parallel", "Anonymous") }

// Validate returns what [Next] would refuse in s, for use in an admission webhook.
func (s Strategy) Validate(path *field.Path) field.ErrorList {
	var errs field.ErrorList
	if s.Mode < Ordered || s.Mode > Anonymous {
		errs = append(errs, field.NotSupported(path.Child("mode"), s.Mode.String(), []string{"Ordered", "Parallel", "Anonymous"}))
	}
	switch surge, _, ok := amount(s.MaxSurge); {
	case !ok:
		errs = append(errs, field.Invalid(path.Child("maxSurge"), s.MaxSurge.String(), amountSyntax))
	case surge > 0 && s.Mode != Anonymous:
		errs = append(errs, field.Forbidden(path.Child("maxSurge"), "members with stable ordinals cannot surge"))
	case surge > 0 && s.UpdateOnly:
		errs = append(errs, field.Forbidden(path.Child("maxSurge"), "a set that creates no members cannot surge"))
	}
	switch unavailable, percent, ok := amount(s.MaxUnavailable); {
	case !ok:
		errs = append(errs, field.Invalid(path.Child("maxUnavailable"), s.MaxUnavailable.String(), amountSyntax))
	case percent && unavailable > 100:
		errs = append(errs, field.Invalid(path.Child("maxUnavailable"), s.MaxUnavailable.String(), "must not be above 100%"))
	}
	if s.Partition < 0 {
		errs = append(errs, field.Invalid(path.Child("partition"), s.Partition, notNegative))
	}
	if s.StartOrdinal < 0 {
		errs = append(errs, field.Invalid(path.Child("startOrdinal"), s.StartOrdinal, notNegative))
	}
	if s.MinReady < 0 {
		errs = append(errs, field.Invalid(path.Child("minReady"), s.MinReady.String(), notNegative))
	}
	return errs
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
func (s Strategy) limits(replicas int) (surge, unavailable int) {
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
