package scan

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/itemkey"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
)

// Compiled code reads a field many times faster than reflection does. So the structs that nearly every workload
// has get a generated function, which is used where no option reaches them. It only ticks off the fields that
// plainly match, and leaves every other to the code in typed_struct.go.

//go:generate go run ./gen

// directStruct describes a struct's generated function.
type directStruct struct {
	key    []string // the fields by which it tries lists of this struct
	fields []string // those that it numbers
}

// slot is what a program says about one of those fields. The zero slot is a field that is not compared.
type slot struct {
	bit      uint64 // of the field among the program's
	direct   bool   // the generated code may judge it
	embedded bool
	alone    bool   // it is recorded even with nothing below it
	hash     uint64 // of its name
	entry    uint64 // its share of the digest in that case
	program  *Program
}

// linkDirect finds the slots of a struct that has a generated function.
func (p *Program) linkDirect(goType reflect.Type) {
	generated, ok := direct[goType]
	if !ok || len(p.fields) >= 64 {
		return
	}
	p.slots, p.unticked = make([]slot, len(generated.fields)), 0
	for i := range p.fields {
		f := &p.fields[i]
		number := slices.Index(generated.fields, goType.Field(f.index).Name)
		if f.implied {
			continue
		}
		if number < 0 || f.strict && !f.embedded {
			p.unticked |= 1 << i
		}
		if number >= 0 {
			p.slots[number] = slot{1 << i, f.isDirect(goType.Field(f.index).Type), f.embedded, f.isRecordedAlone(), f.hash, record.Entry(f.hash, 0), f.program.target()}
		}
	}
}

func (f *field) isDirect(goType reflect.Type) bool {
	switch p := f.program.target(); {
	case f.op == opConvert || !f.embedded && (!f.simple || f.schema.Rewritten):
		return false
	case p.op == opStruct:
		return p.slots != nil
	case p.op == opList && p.key != nil:
		key := direct[goType.Elem()].key
		return p.elem.slots != nil && !p.typ.Atomic && p.typ.SpareKeys == nil && p.key.Reads(goType.Elem(), key) && (len(key) > 1 || p.key.Or(0, "") == "")
	case p.op == opList:
		return p.typ.Atomic && !p.typ.Shared && p.elem.op == opString
	}
	return true
}

// visit is one call of a generated function.
type visit struct {
	*Scanner
	at      *plan.Scope
	program *Program
	slots   []slot
	shallow bool // only scalars are judged

	ticked, pending uint64 // fields, by their bits
	digest          uint64
	failed          bool
}

func (s *Scanner) mayGoDirect(at *plan.Scope) bool {
	return at.IsQuiet() && !at.Tolerance.IsExact() && s.Digest != Claimed && (at.Tolerance == plan.ByType || s.Digest == NoDigest)
}

// direct scans the structs that two pointers lead to.
func (s *Scanner) direct(p *Program, desired, live any, at *plan.Scope) (digest uint64, ok bool) {
	v := visit{Scanner: s, at: at, program: p, slots: p.slots}
	v.dispatch(desired, live)
	return v.finish(desired, live)
}

// setFields returns the fields of a struct that may be set, as bits. Given a second value, it leaves out the
// scalars that are the same in both.
func (p *Program) setFields(value, other reflect.Value) uint64 {
	if p.slots == nil || !value.CanAddr() || other.IsValid() && !other.CanAddr() {
		return allFields
	}
	v, pointer := visit{slots: p.slots, shallow: true}, value.Addr().Interface()
	if other.IsValid() {
		v.dispatch(pointer, other.Addr().Interface())
		return v.pending | p.unticked&^v.ticked
	}
	v.dispatch(pointer, pointer)
	return v.pending | v.ticked | p.unticked | p.implied
}

// finish scans the fields that the generated function has left. Desired and live point to the structs.
func (v *visit) finish(desired, live any) (digest uint64, ok bool) {
	rest := v.pending | v.program.unticked&^v.ticked
	if v.failed || rest == 0 {
		return v.digest, !v.failed
	}
	return v.fields(v.program, rest, v.digest, reflect.ValueOf(desired).Elem(), reflect.ValueOf(live).Elem(), v.at)
}

func (v *visit) retry(i int) { v.pending |= v.slots[i].bit }

func (v *visit) scalar(i int, same bool) {
	if slot := &v.slots[i]; same && slot.direct {
		v.ticked |= slot.bit
		v.digest += slot.entry
	} else {
		v.pending |= slot.bit
	}
}

// descends reports whether the generated code is to look into a field, and otherwise leaves it pending.
func (v *visit) descends(i int, liveHasIt bool) bool {
	if slot := &v.slots[i]; !liveHasIt || !slot.direct || v.shallow || v.failed {
		v.pending |= slot.bit
		return false
	}
	return true
}

func (v *visit) matched(i int, below uint64) {
	switch slot := &v.slots[i]; {
	case v.Digest == NoDigest:
	case slot.embedded:
		v.digest += below
	case below != 0:
		v.digest += record.Entry(slot.hash, below)
	case slot.alone:
		v.digest += slot.entry
	}
}

func (v *visit) enter(p *Program) visit {
	return visit{Scanner: v.Scanner, at: v.at, program: p, slots: p.slots}
}

func (v *visit) enterField(i int) visit { return v.enter(v.slots[i].program) }

func (v *visit) leave(i int, inner *visit, desired, live any) {
	below, ok := inner.finish(desired, live)
	v.failed = !ok
	v.matched(i, below)
}

// numberedHash returns the hash of a key that is a number and a string.
func numberedHash(number int32, text string) uint64 {
	var buffer [32]byte
	return record.Hash(itemkey.AppendNumbered(buffer[:0], int64(number), text))
}

// itemFailed ends the visit at an item of a list, of whose key live has that many.
func (v *visit) itemFailed(repeats int) {
	v.failed, v.Differs = true, v.Differs && repeats == 1 // or else another may match
}

func (v *visit) stringMap(i int, desired, live map[string]string) {
	if v.descends(i, len(desired) == len(live) || v.slots[i].isOpen()) {
		below, ok := sameMembers(v.Scanner, desired, live, v.at, sameString)
		v.mapping(i, below, ok)
	}
}

func (v *visit) resourceList(i int, desired, live corev1.ResourceList) {
	if v.descends(i, len(desired) == len(live) || v.slots[i].isOpen()) {
		below, ok := v.sameResources(desired, live)
		v.mapping(i, below, ok)
	}
}

var matchLabelsHash = record.Hash("matchLabels")

// selector ticks off one that has the same labels on both sides, and nothing else.
func (v *visit) selector(i int, desired, live *metav1.LabelSelector) {
	if v.shallow || v.slots[i].bit == 0 || live == nil || len(desired.MatchLabels) == 0 || len(desired.MatchLabels) != len(live.MatchLabels) ||
		len(desired.MatchExpressions)+len(live.MatchExpressions) > 0 {
		v.retry(i)
		return
	}
	below, ok := sameMembers(v.Scanner, desired.MatchLabels, live.MatchLabels, v.at, sameString)
	if ok && v.Digest != NoDigest {
		below = record.Entry(matchLabelsHash, below)
	}
	v.mapping(i, below, ok)
}

var usualResources = [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

// sameResources looks the usual resources up, which is quicker than ranging over a map.
func (v *visit) sameResources(desired, live corev1.ResourceList) (digest uint64, ok bool) {
	found := 0
	for i, name := range usualResources {
		if wanted, isSet := desired[name]; isSet {
			if !v.self && !holds(live, name, wanted, quantity.Equal) {
				return 0, false
			}
			found, digest = found+1, digest+usualEntries[i]
		}
	}
	if found == len(desired) {
		return digest, true
	}
	return sameMembers(v.Scanner, desired, live, v.at, quantity.Equal)
}

var usualEntries = [...]uint64{record.Entry(record.Hash(string(usualResources[0])), 0), record.Entry(record.Hash(string(usualResources[1])), 0)}

func (s *slot) isOpen() bool { return s.direct && !s.program.typ.Atomic }

func (v *visit) mapping(i int, below uint64, ok bool) {
	if ok {
		v.matched(i, below)
	} else {
		v.retry(i)
	}
}
