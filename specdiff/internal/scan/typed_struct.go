package scan

import (
	"bytes"
	"math/bits"
	"reflect"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/history"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

func (s *Scanner) structure(p *Program, desired, live reflect.Value, at *plan.Scope) (digest uint64, ok bool) {
	if p.slots != nil && s.mayGoDirect(at) && desired.CanAddr() && live.CanAddr() {
		return s.direct(p, desired.Addr().Interface(), live.Addr().Interface(), at)
	}
	return s.fields(p, allFields, 0, desired, live, at)
}

// allFields stands for the bits of all of a struct's fields, however many they are.
const allFields = ^uint64(0)

// nextField returns the first field from i on that is among the chosen ones, or a number past any.
func nextField(chosen uint64, i int) int {
	if chosen == allFields {
		return i
	}
	return i + bits.TrailingZeros64(chosen>>i)
}

// isRewritten reports whether desired sets the field that makes the server rewrite a struct.
func (s *Scanner) isRewritten(p *Program, desired reflect.Value) bool {
	return p.rewritten >= 0 && s.Builtin && !isUnset(p.fields[p.rewritten].op, desired.Field(p.fields[p.rewritten].index))
}

// fields scans the chosen fields of a struct, and adds to the digest of the others. Most are unset, and are passed
// over with one look at desired.
func (s *Scanner) fields(p *Program, chosen, digest uint64, desired, live reflect.Value, at *plan.Scope) (_ uint64, ok bool) {
	if p.rewritten >= 0 && nextField(chosen, p.rewritten) == p.rewritten && s.isRewritten(p, desired) {
		return s.rewrittenStruct(p, desired, live, at)
	}
	checksLive := at.Tolerance.IsExact() || at.Expects(plan.Exact)
	claims, recording := s.Digest == Claimed, s.Digest == Recorded
	plain := at.IsQuiet() && !claims
	for i := nextField(chosen, 0); i < len(p.fields); i = nextField(chosen, i+1) {
		f := &p.fields[i]
		if f.implied {
			continue
		}
		d := desired.Field(f.index)
		var unset bool
		switch f.op {
		case opPointer:
			unset = d.IsNil()
		case opString:
			unset = d.String() == ""
		case opList:
			unset = d.Len() == 0
		case opBool:
			unset = !d.Bool()
		case opInt:
			unset = d.Int() == 0
		case opStruct:
		default:
			unset = isUnset(f.op, d)
		}
		if unset && !f.strict && !checksLive && (!claims || !f.sent) {
			continue
		}
		l := live.Field(f.index)
		var below uint64
		switch { // the commonest cases are spared a call
		case unset || !plain || !f.simple || f.op == opConvert:
			if below, ok = s.field(f, unset, desired, live, at); ok {
				digest += below
				continue
			}
		case f.op == opString:
			below, ok = s.scalar(d.String() == l.String())
		case f.op == opStruct:
			below, ok = s.structure(f.program, d, l, at)
		default:
			below, ok = s.value(f.program, d, l, at)
		}
		switch {
		case !ok:
			if below, ok = s.miss(p, f, unset, desired, at); !ok {
				return 0, false
			}
			digest += below
		case recording && (below != 0 || f.isRecordedAlone()):
			digest += record.Entry(f.hash, below)
		}
	}
	return digest, true
}

// miss notes a field that is not proven. If the scan goes on, it returns the field's share of the digest.
func (s *Scanner) miss(p *Program, f *field, unset bool, desired reflect.Value, at *plan.Scope) (share uint64, goesOn bool) {
	s.misses.note(f.program)
	// Live may hold the value in the field that the server is yet to rewrite.
	s.Differs = s.Differs && (p.typ.Rewrite == nil || f.op == opList || f.op == opPointer || f.op == opStruct)
	if !s.GoesOn || f.program.holdsStructs() {
		return 0, false
	}
	s.self, s.misses.passed = true, true
	share, goesOn = s.field(f, unset, desired, desired, at)
	s.self = false
	return share, goesOn
}

// rewrittenStruct scans a struct that the server would rewrite. The fields that this may concern are scanned as trees.
func (s *Scanner) rewrittenStruct(p *Program, desired, live reflect.Value, at *plan.Scope) (digest uint64, ok bool) {
	if !p.sparse || !p.typ.RewritesOnlyConsulted() {
		return s.converted(p, desired, live, at)
	}
	var sides [2]schema.Object
	for side, value := range [...]reflect.Value{desired, live} {
		sides[side] = schema.Object{}
		for i := nextField(p.consulted, 0); i < len(p.fields); i = nextField(p.consulted, i+1) {
			f := &p.fields[i]
			if converted, err := tree.FromField(f.goField, value.Field(f.index)); err != nil {
				return 0, false
			} else if converted != nil {
				sides[side][f.schema.Name] = converted
			}
		}
	}
	if digest, ok = s.object(p.typ, sides[0], sides[1], at, nil); !ok {
		return 0, false
	}
	return s.fields(p, allFields&^p.consulted, digest, desired, live, at)
}

// isRecordedAlone reports whether a field that is set is recorded even with nothing recorded below it.
func (f *field) isRecordedAlone() bool {
	return f.op < opStruct || f.op == opList && f.program.key == nil
}

func isUnset(op op, v reflect.Value) bool {
	switch op {
	case opString, opBytes, opList, opStringMap, opResourceList, opBytesMap, opMap:
		return v.Len() == 0
	case opQuantity:
		q := tree.As[resource.Quantity](v)
		return q.IsZero()
	}
	return v.IsZero()
}

// field scans any field of two structs, and returns its share of their digest.
func (s *Scanner) field(f *field, unset bool, desired, live reflect.Value, parent *plan.Scope) (share uint64, ok bool) {
	d, l := desired.Field(f.index), live.Field(f.index)
	if f.embedded {
		if unset {
			return 0, l.IsNil() || s.Digest != Claimed && !parent.Tolerance.IsExact() && !parent.Expects(plan.Exact)
		}
		if f.op == opPointer && l.IsNil() {
			return 0, false
		}
		return s.structure(f.program.target(), reflect.Indirect(d), reflect.Indirect(l), parent)
	}
	at := parent
	var own plan.Scope
	if !s.mayShare(parent, f.schema.Type) {
		if own, at = s.fieldScope(parent, f.schema.Name, f.schema.Type), &own; own.Ignored() {
			return 0, true
		}
	}
	switch {
	case unset && (f.op != opConvert || !f.strict) && (!f.schema.KeepsZero || d.IsZero()):
		return s.unsetField(f, desired, live, parent, at)
	case unset || f.op == opConvert || at.Has(plan.Equate|plan.ListKeys):
		return s.convertedField(f, d, live, parent)
	}
	below, ok := s.value(f.program, d, l, at)
	return s.share(f.schema, f.schema.Name, f.hash, below, s.isReplaced(f.schema.Type), f.isRecordedAlone()), ok
}

// unsetField scans a field that is zero in desired.
func (s *Scanner) unsetField(f *field, desired, live reflect.Value, parent, at *plan.Scope) (share uint64, ok bool) {
	if s.Digest == Claimed && f.sent {
		share = record.Entry(f.hash, 0)
	}
	switch l := live.Field(f.index); {
	case isUnset(f.op, l) && (!f.schema.KeepsZero || l.IsZero()):
		for _, other := range f.oneOf {
			if desired.Field(other).IsZero() && !live.Field(other).IsZero() {
				return 0, false
			}
		}
		return share, true
	case f.strict && !f.schema.KeepsZero:
		return 0, false
	case share == 0 && !at.Tolerance.IsExact() && !at.Expects(plan.Exact):
		return 0, true
	}
	value, err := tree.FromField(f.goField, live.Field(f.index))
	var siblings schema.Object
	if f.schema.Derive != nil {
		if deferred, isStruct := tree.DeferPart(schema.Of(live.Type()), live).(*tree.Deferred); isStruct {
			split, _ := deferred.Split()
			siblings, _ = split.(schema.Object)
		}
	}
	return share, err == nil && (value == nil || !at.Expects(plan.Exact) && f.schema.IsDefault(siblings, value) ||
		share == 0 && s.isTolerated(f.schema, parent, at))
}

// convertedField scans a field as a tree.
func (s *Scanner) convertedField(f *field, desired, liveParent reflect.Value, parent *plan.Scope) (share uint64, ok bool) {
	d, err := tree.FromField(f.goField, desired)
	if err != nil {
		return 0, false
	}
	l := d
	if live := liveParent.Field(f.index); !s.self && !sameText(desired, live) {
		if l, err = tree.FromField(f.goField, live); err != nil {
			return 0, false
		}
	}
	if d == nil {
		at := s.fieldScope(parent, f.schema.Name, f.schema.Type)
		return 0, s.Digest != Claimed && (l == nil || s.isTolerated(f.schema, parent, &at))
	}
	return s.treeField(f.schema, f.schema.Type, f.schema.Name, d, l, parent)
}

// sameText reports whether two values are raw JSON of the same bytes, of which only one has to be parsed.
func sameText(a, b reflect.Value) bool {
	if a, b = reflect.Indirect(a), reflect.Indirect(b); !a.IsValid() || !b.IsValid() || a.Type() != rawExtensionType {
		return false
	}
	text := tree.As[runtime.RawExtension](a).Raw
	return text != nil && bytes.Equal(text, tree.As[runtime.RawExtension](b).Raw)
}

var rawExtensionType = reflect.TypeFor[runtime.RawExtension]()

// share returns what a field that is set adds to its parent's digest.
func (s *Scanner) share(f *schema.Field, name string, hash, below uint64, replaced, recordedAlone bool) uint64 {
	switch {
	case replaced:
		return record.Entry(hash, 0)
	case s.Digest == Claimed && history.IsClaimed(f, name, below, s.typed), s.Digest == Recorded && (below != 0 || recordedAlone):
		return record.Entry(hash, below)
	}
	return 0
}
