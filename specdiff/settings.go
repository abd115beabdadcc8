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

func settingsOf(opts []Option) (settings, error) {
	var sum settings
	for _, opt := range opts {
		if opt == nil {
			return sum, invalid("options", "one is nil")
		}
		s := opt.settings()
		if s.err != nil {
			return sum, s.err
		}
		if sum.rules == nil {
			sum.rules = slices.Clip(s.rules)
		} else {
			sum.rules = append(sum.rules, s.rules...)
		}
		if !setOnce(&sum.recordKey, s.recordKey) || !setOnce(&sum.manager, s.manager) || !setOnce(&sum.memo, s.memo) ||
			!setOnce(&sum.crds, s.crds) || sum.previous != nil && s.previous != nil {
			return sum, invalid("options", "Track, Previous, Applied, Remembering and Schema can each be given once")
		}
		if !isAbsent(s.previous) {
			sum.previous = s.previous
		}
		sum.skipImmutable, sum.walkOnly = sum.skipImmutable || s.skipImmutable, sum.walkOnly || s.walkOnly
	}
	if sum.manager != "" && (sum.recordKey != "" || sum.previous != nil) {
		return sum, invalid("options", "Applied cannot be combined with Track or Previous")
	}
	return sum, nil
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

// checkRules returns an error for a rule that could never apply to a value of type t.
func (s *settings) checkRules(t *schema.Type) error {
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
		plain, _ := desired.lookup("stringData").(schema.Object)
		for key := range plain {
			all = append(all, plan.Rule{Effect: plan.Ignore, Path: fieldpath.Path{fieldpath.Field("data"), fieldpath.Field(key)}})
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
