package scan

import (
	"bytes"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/itemkey"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

func (s *Scanner) treeList(t *schema.Type, name string, desired, live []any, at *plan.Scope) (digest uint64, ok bool) {
	if _, byRepeat := at.ChoosesItems(); byRepeat || !s.enter(len(desired)) {
		return 0, false
	}
	desired, desiredOK := s.plainItems(desired)
	live, liveOK := s.plainItems(live)
	if !desiredOK || !liveOK {
		return 0, false
	}
	if at.Key(t).Fields != nil {
		digest, ok = s.keyedTreeList(t, name, desired, live, at)
	} else {
		digest, ok = s.treeMembers(t, desired, live, at)
	}
	s.depth--
	return digest, ok
}

// plainItems returns a list whose items are plain.
func (s *Scanner) plainItems(list []any) ([]any, bool) {
	for _, item := range list {
		switch item.(type) {
		case string, schema.Object, []any, bool, int64:
		default:
			converted, ok := s.plain(anyList(list))
			list, _ = converted.([]any)
			return list, ok
		}
	}
	return list, true
}

// anyList is a list that is converted item by item.
type anyList []any

func (s *Scanner) treeItem(t *schema.Type, desired, live any, index int, at *plan.Scope, keys []string) (digest uint64, ok bool) {
	if s.mayShare(at, t.Elem) {
		return s.tree(t.Elem, "", desired, live, at, keys)
	}
	own := at.Item(t.Elem, desired, index, 0)
	if s.isReplaced(t.Elem) {
		own.Tolerance = own.Tolerance.Replaced(t.Elem)
		_, ok := s.tree(t.Elem, "", desired, live, &own, keys)
		return 0, ok
	}
	return s.tree(t.Elem, "", desired, live, &own, keys)
}

func isIgnoredItem(t *schema.Type, item any, index int, at *plan.Scope) bool {
	if !at.Expects(plan.Ignore) {
		return false
	}
	own := at.Item(t.Elem, item, index, 0)
	return own.Ignored()
}

func (s *Scanner) treeMembers(t *schema.Type, desired, live []any, at *plan.Scope) (digest uint64, ok bool) {
	var text func(bool, int) string
	if at.IsQuiet() && t.Elem.Kind == schema.String && allStrings(desired) && allStrings(live) {
		text = func(ofLive bool, index int) string {
			if ofLive {
				return schema.Text(live[index])
			}
			return schema.Text(desired[index])
		}
	}
	matches := func(i, j int) bool {
		_, ok := s.treeItem(t, desired[i], live[j], i, at, nil)
		return ok
	}
	if !s.members(t, at, len(desired), len(live), func(i int) bool { return isIgnoredItem(t, desired[i], i, at) }, matches, text) {
		return 0, false
	}
	if !s.needsMembersDigest(t, at, plan.AllScalars(desired)) {
		return 0, true
	}
	converted, err := tree.From(desired)
	return s.membersDigest(t, at, converted, err)
}

func allStrings(list []any) bool {
	for _, item := range list {
		if _, ok := item.(string); !ok {
			return false
		}
	}
	return true
}

func (s *Scanner) keyedTreeList(t *schema.Type, name string, desired, live []any, at *plan.Scope) (digest uint64, ok bool) {
	key, found, closed := at.Key(t), partners{count: len(live)}, at.Closes(t)
	if closed && len(desired) != len(live) {
		return 0, false
	}
	var buffer [96]byte
	for i, d := range desired {
		if isIgnoredItem(t, d, i, at) {
			if closed {
				return 0, false
			}
			continue
		}
		j := found.next
		if !found.outOfOrder && j < len(live) && key.PlainlySame(d, live[j]) {
			found.take(j)
		} else if j = treePartner(&found, key, d, live); j < 0 {
			return 0, false
		}
		below, ok := s.treeItem(t, d, live[j], i, at, key.Fields)
		if !ok {
			return 0, false
		}
		if s.Digest != NoDigest {
			digest += record.Entry(record.Hash(key.Append(buffer[:0], d)), below)
		}
	}
	return digest, !found.outOfOrder || s.mayReorder(t, name, at, func() any { return desired })
}

// treePartner returns the index of the next live item that has the key of the desired one, or -1.
func treePartner(found *partners, key itemkey.Key, desired any, live []any) int {
	if !hasPlainKey(key.Fields, desired) {
		return -1
	}
	var desiredBuffer, liveBuffer [96]byte
	wanted := key.Append(desiredBuffer[:0], desired)
	return found.find(func(j int) bool { return bytes.Equal(wanted, key.Append(liveBuffer[:0], live[j])) }, func(j int) string {
		if j < 0 {
			return string(wanted)
		}
		return key.Text(live[j])
	})
}

// hasPlainKey reports whether an item's key reads the same before and after it is converted.
func hasPlainKey(fields []string, item any) bool {
	object, isObject := item.(schema.Object)
	for _, name := range fields {
		switch value := object[name].(type) {
		case nil, string, int64, int, int32, bool:
		case float64: // as encoding/json decodes every number
			if schema.Text(value) != schema.Text(schema.Float(value)) {
				return false
			}
		default:
			return false
		}
	}
	return isObject
}
