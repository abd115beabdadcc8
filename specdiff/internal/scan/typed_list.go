package scan

import (
	"reflect"
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

var stringsType = reflect.TypeFor[[]string]()

func (s *Scanner) list(p *Program, desired, live reflect.Value, at *plan.Scope) (digest uint64, ok bool) {
	if _, byRepeat := at.ChoosesItems(); byRepeat {
		return 0, false
	}
	if p.key != nil {
		return s.keyedList(p, desired, live, at)
	}
	quiet := at.IsQuiet()
	if quiet && desired.Type() == stringsType && at.Closes(p.typ) && (s.Digest != Claimed || p.typ.Atomic) &&
		slices.Equal(tree.As[[]string](desired), tree.As[[]string](live)) {
		return 0, true
	}
	var text func(bool, int) string
	if quiet && p.elem.op == opString {
		text = func(ofLive bool, index int) string {
			if ofLive {
				return live.Index(index).String()
			}
			return desired.Index(index).String()
		}
	}
	ignored := func(i int) bool {
		if quiet {
			return false
		}
		item := itemScope(p, desired.Index(i), i, at)
		return item.Ignored()
	}
	matches := func(i, j int) bool {
		_, ok := s.item(p, desired.Index(i), live.Index(j), i, at)
		return ok
	}
	if !s.members(p.typ, at, desired.Len(), live.Len(), ignored, matches, text) {
		return 0, false
	}
	if !s.needsMembersDigest(p.typ, at, p.typ.Elem.Kind >= schema.String) {
		return 0, true
	}
	converted, err := tree.FromPart(desired)
	return s.membersDigest(p.typ, at, converted, err)
}

func itemScope(list *Program, item reflect.Value, index int, at *plan.Scope) plan.Scope {
	var fields any
	if byField, _ := at.ChoosesItems(); byField {
		fields = tree.DeferPart(list.elem.goType, item)
	}
	return at.Item(list.typ.Elem, fields, index, 0)
}

func (s *Scanner) item(list *Program, desired, live reflect.Value, index int, at *plan.Scope) (digest uint64, ok bool) {
	if s.mayShare(at, list.typ.Elem) {
		return s.value(list.elem, desired, live, at)
	}
	own := itemScope(list, desired, index, at)
	if s.isReplaced(list.typ.Elem) {
		own.Tolerance = own.Tolerance.Replaced(list.typ.Elem)
		_, ok := s.value(list.elem, desired, live, &own)
		return 0, ok
	}
	return s.value(list.elem, desired, live, &own)
}

func (s *Scanner) keyedList(p *Program, desired, live reflect.Value, at *plan.Scope) (digest uint64, ok bool) {
	found, closed := partners{count: live.Len()}, at.Closes(p.typ)
	if closed && desired.Len() != found.count {
		return 0, false
	}
	var buffer [96]byte
	for i := range desired.Len() {
		d := desired.Index(i)
		if at.Expects(plan.Ignore) {
			if item := itemScope(p, d, i, at); item.Ignored() && closed {
				return 0, false
			} else if item.Ignored() {
				continue
			}
		}
		if p.typ.SpareKeys != nil && p.key.IsEmpty(d) {
			return s.converted(p, desired, live, at)
		}
		l := p.partner(&found, d, live)
		if !l.IsValid() {
			return 0, false
		}
		below, ok := s.item(p, d, l, i, at)
		if !ok {
			s.Differs = s.Differs && p.countSame(d, live) == 1 // or else another of that key may match
			return 0, false
		}
		if s.Digest != NoDigest {
			digest += record.Entry(record.Hash(p.key.Append(buffer[:0], d)), below)
		}
	}
	return digest, !found.outOfOrder || s.mayReorder(p.typ, "", at, func() any {
		items, _ := tree.DeferPart(p.goType, desired).(*tree.Deferred).Split()
		return items
	})
}

// partner returns the next live item that has the key of the desired one, or the zero Value.
func (p *Program) partner(found *partners, desired, live reflect.Value) reflect.Value {
	if j := found.next; j < found.count && !found.outOfOrder {
		if item := live.Index(j); p.key.Same(desired, item) {
			found.take(j)
			return item
		}
	}
	j := found.find(func(j int) bool { return p.key.Same(desired, live.Index(j)) }, func(j int) string {
		if j < 0 {
			return string(p.key.Append(nil, desired))
		}
		return string(p.key.Append(nil, live.Index(j)))
	})
	if j < 0 {
		return reflect.Value{}
	}
	return live.Index(j)
}

func (p *Program) countSame(desired, live reflect.Value) (count int) {
	for j := range live.Len() {
		if p.key.Same(desired, live.Index(j)) {
			count++
		}
	}
	return count
}
