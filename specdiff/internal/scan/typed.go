package scan

import (
	"bytes"
	"math"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// This file and the other typed_*.go scan two values of one Go type.

// value scans a desired value that is set.
func (s *Scanner) value(p *Program, desired, live reflect.Value, at *plan.Scope) (digest uint64, ok bool) {
	if at.Has(plan.Equate | plan.ListKeys) {
		return s.converted(p, desired, live, at)
	}
	if p.op >= opList && desired.Len() == 0 && (desired.IsNil() || live.IsNil()) {
		return 0, false // as a member it is a null
	}
	switch p.op {
	case opString:
		return s.scalar(desired.String() == live.String())
	case opBool:
		return s.scalar(desired.Bool() == live.Bool())
	case opInt:
		return s.scalar(desired.Int() == live.Int())
	case opComparable:
		return s.scalar(desired.Equal(live))
	case opFloat:
		return 0, desired.Float() == live.Float() && !math.IsInf(desired.Float(), 0)
	case opTime:
		d, l := tree.As[metav1.Time](desired), tree.As[metav1.Time](live)
		return 0, !d.IsZero() && !l.IsZero() && d.Unix() == l.Unix()
	case opIntOrString:
		return 0, tree.As[intstr.IntOrString](desired) == tree.As[intstr.IntOrString](live)
	case opQuantity:
		return 0, quantity.Equal(tree.As[resource.Quantity](desired), tree.As[resource.Quantity](live))
	case opBytes:
		return 0, bytes.Equal(desired.Bytes(), live.Bytes())
	case opPointer:
		if desired.IsNil() || live.IsNil() {
			return 0, false
		}
		if p.pointsToDirect && s.mayGoDirect(at) {
			return s.direct(p.elem, desired.Interface(), live.Interface(), at)
		}
		return s.value(p.elem, desired.Elem(), live.Elem(), at)
	case opStruct:
		return s.structure(p, desired, live, at)
	case opList:
		return s.list(p, desired, live, at)
	case opStringMap:
		return scanMap(s, p, desired, live, at, tree.As[map[string]string], sameString)
	case opResourceList:
		return scanMap(s, p, desired, live, at, tree.As[corev1.ResourceList], quantity.EqualStored)
	case opBytesMap:
		return scanMap(s, p, desired, live, at, tree.As[map[string][]byte], bytes.Equal)
	case opMap:
		return s.mapping(p, desired, live, at)
	}
	return s.converted(p, desired, live, at)
}

// scalar takes the outcome of comparing two values that have one spelling each.
func (s *Scanner) scalar(same bool) (digest uint64, ok bool) {
	if !same {
		s.Differs = true
	}
	return 0, same
}

// converted scans two values as trees, for what is too rare to have code of its own here.
func (s *Scanner) converted(p *Program, desired, live reflect.Value, at *plan.Scope) (digest uint64, ok bool) {
	d, desiredErr := tree.FromPart(desired)
	l, liveErr := tree.FromPart(live)
	if desiredErr != nil || liveErr != nil || d == nil {
		return 0, false
	}
	return s.tree(p.typ, "", d, l, at, p.impliedKeys)
}

func scanMap[M ~map[K]V, K ~string, V any](
	s *Scanner, p *Program, desired, live reflect.Value, at *plan.Scope, as func(reflect.Value) M, equal func(a, b V) bool,
) (digest uint64, ok bool) {
	d, l, closed := as(desired), as(live), at.Closes(p.typ)
	if at.Expects(^plan.Ignore) || closed && at.Expects(plan.Ignore) {
		return s.converted(p, desired, live, at)
	}
	if closed && len(d) != len(l) {
		return 0, false
	}
	digest, ok = sameMembers(s, d, l, at, equal)
	s.Differs = !ok
	return digest, ok
}

func sameString(a, b string) bool { return a == b }

func holds[M ~map[K]V, K ~string, V any](live M, key K, wanted V, equal func(a, b V) bool) bool {
	actual, found := live[key]
	return found && equal(wanted, actual)
}

// sameMembers scans a map of scalars that no option reaches but Ignore.
func sameMembers[M ~map[K]V, K ~string, V any](s *Scanner, desired, live M, at *plan.Scope, equal func(a, b V) bool) (digest uint64, ok bool) {
	ignores, left := at.Expects(plan.Ignore), len(desired)
	for key, value := range desired {
		if left--; ignores {
			if member := at.Field(string(key), schema.Untyped); member.Ignored() {
				continue
			}
		}
		if !s.self && !holds(live, key, value, equal) {
			return 0, false
		}
		if s.Digest != NoDigest {
			digest += record.Entry(record.Hash(string(key)), 0)
		}
		if left == 0 {
			break // which spares the search for another key
		}
	}
	return digest, true
}

func (s *Scanner) mapping(p *Program, desired, live reflect.Value, at *plan.Scope) (digest uint64, ok bool) {
	if !s.mayShare(at, p.typ.Elem) {
		return s.converted(p, desired, live, at)
	}
	if at.Closes(p.typ) && desired.Len() != live.Len() {
		return 0, false
	}
	for entries := desired.MapRange(); entries.Next(); {
		key := entries.Key()
		l := live.MapIndex(key)
		if !l.IsValid() {
			return 0, false
		}
		below, ok := s.value(p.elem, entries.Value(), l, at)
		if !ok {
			return 0, false
		}
		digest += record.Entry(record.Hash(key.String()), below)
	}
	return digest, true
}
