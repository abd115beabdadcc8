package specdiff

import (
	"reflect"
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/isnil"
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
)

// settings are one option, or the sum of a call's options.
type settings struct {
	err           error
	rules         []plan.Rule
	recordKey     string // Track
	manager       string // Applied
	previous      any
	memo          *Memo
	crds          *crds
	skipImmutable bool
	walkOnly      bool // takes no shortcut, for the tests that hold the shortcuts to the walker
}

func (s *settings) settings() *settings { return s }

// addOptions sums up a call's options in s.
func (s *settings) addOptions(opts []Option) error {
	for _, opt := range opts {
		if opt == nil {
			return invalid("options", "one is nil")
		}
		one := opt.settings()
		if one.err != nil {
			return one.err
		}
		if s.rules == nil {
			s.rules = slices.Clip(one.rules)
		} else {
			s.rules = append(s.rules, one.rules...)
		}
		if !setOnce(&s.recordKey, one.recordKey) || !setOnce(&s.manager, one.manager) || !setOnce(&s.memo, one.memo) ||
			!setOnce(&s.crds, one.crds) || s.previous != nil && one.previous != nil {
			return invalid("options", "Track, Previous, Applied, Remembering and Schema can each be given once")
		}
		if !isAbsent(one.previous) {
			s.previous = one.previous
		}
		s.skipImmutable, s.walkOnly = s.skipImmutable || one.skipImmutable, s.walkOnly || one.walkOnly
	}
	if s.manager != "" && (s.recordKey != "" || s.previous != nil) {
		return invalid("options", "Applied cannot be combined with Track or Previous")
	}
	return nil
}

// isAbsent reports whether an argument is nil, of whatever type.
func isAbsent(value any) bool {
	v := reflect.ValueOf(value)
	return isnil.Pointer(value) || v.Kind() == reflect.Map && v.IsNil()
}

func setOnce[T comparable](target *T, value T) bool {
	var unset T
	if *target == unset {
		*target = value
	}
	return value == unset || *target == value
}

// checkRules returns an error for a rule that could never apply to a value of type t. If t only stands in for
// the value's type, that may have other fields, and only the metadata is sure.
func (s *settings) checkRules(t *schema.Type, standsIn bool) error {
	if standsIn {
		t = untypedObject().typ
	}
	for i := range s.rules {
		r := &s.rules[i]
		target, err := t.Resolve(r.Path)
		if err == nil && r.Effect == plan.ListKeys {
			_, err = target.Resolve(fieldpath.Path{itemWith(r.Keys)})
		}
		if err != nil {
			return invalid(r.Effect.String(), "path %.200q: %v", r.Path, err)
		}
	}
	return nil
}

// withStoredPaths adds, for each rule about a Secret's stringData, the same rule about where that is stored.
func withStoredPaths(rules []plan.Rule, t *schema.Type, desired *operand) []plan.Rule {
	if t.Name != schema.Secret || len(rules) == 0 {
		return rules
	}
	all := slices.Clone(rules)
	for _, r := range rules {
		if len(r.Path) == 0 || r.Path[0].Name != "stringData" {
			continue
		}
		if len(r.Path) > 1 && r.Path[1].Kind == fieldpath.Named || r.Effect != plan.Ignore {
			r.Path = append(fieldpath.Path{fieldpath.Field("data")}, r.Path[1:]...)
			all = append(all, r)
			continue
		}
		if plain, _ := desired.lookup("stringData").(schema.Object); len(plain) > 0 {
			all = append(all, plan.Rule{Effect: plan.Ignore, Path: fieldpath.Path{fieldpath.Field("data"), {Kind: fieldpath.Named}}, Among: plain})
		}
	}
	return all
}

func itemWith(keys []string) fieldpath.Step {
	step := fieldpath.Item()
	for _, key := range keys {
		step.Keys = append(step.Keys, fieldpath.Key{Name: key})
	}
	return step
}
