package specdiff

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/record"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// An Option changes how two values are compared. It can be made once and shared between goroutines. One that
// is malformed, or whose path cannot exist in the type, makes the call that gets it return an error.
type Option interface {
	settings() *settings
}

// settings are one option, or the sum of a call's options.
type settings struct {
	err           error
	rules         []rule
	recordKey     string // Track
	manager       string // Applied
	previous      any
	memo          *Memo
	crd           *crd
	skipImmutable bool
}

func (s *settings) settings() *settings { return s }

// rule is an option that holds at a path.
type rule struct {
	effect effect
	path   fieldpath.Path
	keys   []string
	equal  func(desired, live any) (bool, error)
}

type effect string

// Effects are named after their options, for error messages.
const (
	ignoring effect = "Ignore"
	exacting effect = "Exact"
	allowing effect = "AllowAdditions"
	keying   effect = "ListKeys"
	equating effect = "Equate"
)

func atPaths(r rule, paths ...string) *settings {
	s := &settings{}
	for _, text := range paths {
		var err error
		if r.path, err = fieldpath.Parse(text); err != nil {
			return &settings{err: invalid(string(r.effect), "path %.200q: %v", text, err)}
		}
		s.rules = append(s.rules, r)
	}
	return s
}

// Ignore leaves the paths to others: they are not compared, written or removed. They are still set where an
// object, or the list item or optional struct that holds them, is first created, so Ignore("spec.replicas") means "set at first,
// then leave alone". See [Path] for the syntax.
func Ignore(paths ...string) Option { return atPaths(rule{effect: ignoring}, paths...) }

// Exact tolerates no additions at or below the paths, apart from the defaults that the API server is known to
// fill in; with no path, anywhere. [MergeInto] removes what it finds there, so a webhook that keeps adding it
// needs a [Memo]. Between Exact and [AllowAdditions] the longer path wins, then the later option.
func Exact(paths ...string) Option { return atPaths(rule{effect: exacting}, orEverywhere(paths)...) }

// AllowAdditions tolerates additions at or below the paths even in atomic lists and maps, selectors and rules.
// With no path this holds everywhere, which is the plain additions-only rule. A member that desired drops then
// goes unnoticed without [Track].
func AllowAdditions(paths ...string) Option {
	return atPaths(rule{effect: allowing}, orEverywhere(paths)...)
}

func orEverywhere(paths []string) []string {
	if len(paths) == 0 {
		return []string{"."}
	}
	return paths
}

// ListKeys names the fields that identify the items of the list at path, as a CRD's x-kubernetes-list-map-keys
// does. Its items then pair in any position, and other items are tolerated.
func ListKeys(path string, keys ...string) Option {
	if len(keys) == 0 || slices.Contains(keys, "") || len(slices.Compact(slices.Sorted(slices.Values(keys)))) < len(keys) {
		return &settings{err: invalid(string(keying), "path %.200q needs the names of one or more different fields", path)}
	}
	return atPaths(rule{effect: keying, keys: slices.Clone(keys)}, path)
}

// Equate decides with equal whether the values at path match, where desired sets one and live has one. Both
// are decoded from JSON into a T. If they do not match, [MergeInto] writes desired's value whole, with any
// ignored paths below it.
func Equate[T any](path string, equal func(desired, live T) bool) Option {
	if equal == nil {
		return &settings{err: invalid(string(equating), "path %.200q needs a function", path)}
	}
	return atPaths(rule{effect: equating, equal: func(desired, live any) (bool, error) {
		var d, l T
		if !decode(desired, &d) {
			return false, fmt.Errorf("cannot be read as the %s that Equate asks for", reflect.TypeFor[T]())
		}
		return decode(live, &l) && equal(d, l), nil
	}}, path)
}

func decode[T any](value any, into *T) bool {
	text, err := json.Marshal(value)
	return err == nil && json.Unmarshal(text, into) == nil
}

// Schema supplies a custom resource's schema, for its list keys, defaults, quantities, durations and times. It
// takes the openAPIV3Schema of one version, or the whole CustomResourceDefinition, as JSON or YAML of at most
// 4 MiB. Parsing it is slow, so make the option once.
func Schema(document []byte) Option {
	parsed, err := schema.ParseOpenAPI(document)
	if err != nil {
		return &settings{err: invalid("Schema", "%v", err)}
	}
	return &settings{crd: &crd{schemas: parsed}}
}

// Track notices what owner no longer wants. [MergeInto] keeps a record of the paths that desired sets, and no
// values, in the object's annotation reconcilekit/track.<owner>. A path that is in the record and no longer in
// desired is a change, and is removed: list items and structs whole, maps key by key.
//
// Never removed are ignored paths, paths in another owner's record, and spec.replicas. An object whose record
// is missing or damaged gets a new one and loses nothing. While another owner's record cannot be read, removals
// wait. A record past 64 KiB is an error.
//
// The owner is any name that stays the same from one release of the operator to the next.
func Track(owner string) Option {
	if owner == "" {
		return &settings{err: invalid("Track", "needs the name of an owner")}
	}
	return &settings{recordKey: record.Key(owner)}
}

// Previous notices removals by the desired object of the last write, in any form that desired may have; nil
// stands for none. Beside [Track] it is read only where the object has no record yet, which is how to move
// from a last-applied annotation.
func Previous(desired any) Option { return &settings{previous: desired} }

// Applied makes [Matches] answer whether a server-side apply of desired by this field manager would change
// nothing, neither a value nor who owns it. It reads the manager's Apply entry in live's managedFields. Where
// there is none, as in a cache that strips them, the answer is that they do not match.
func Applied(manager string) Option {
	if manager == "" {
		return &settings{err: invalid("Applied", "needs the name of a field manager")}
	}
	return &settings{manager: manager}
}

// Remembering accepts what the server made of the last write that was given to [Memo.Remember].
func Remembering(m *Memo) Option {
	if m == nil {
		return &settings{err: invalid("Remembering", "needs a Memo")}
	}
	return &settings{memo: m}
}

// SkipImmutable makes [MergeInto] and [Patch] leave out the changes that are flagged Immutable, so that they do
// not hold up the others. They stay in the [Diff], and the objects still do not match.
func SkipImmutable() Option { return &settings{skipImmutable: true} }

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
			!setOnce(&sum.crd, s.crd) || sum.previous != nil && s.previous != nil {
			return sum, invalid("options", "Track, Previous, Applied, Remembering and Schema can each be given once")
		}
		if !isNil(s.previous) {
			sum.previous = s.previous
		}
		sum.skipImmutable = sum.skipImmutable || s.skipImmutable
	}
	if sum.manager != "" && (sum.recordKey != "" || sum.previous != nil) {
		return sum, invalid("options", "Applied cannot be combined with Track or Previous")
	}
	return sum, nil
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
		target, err := t.Resolve(r.path)
		if err == nil && r.effect == keying {
			_, err = target.Resolve(fieldpath.Path{itemWith(r.keys)})
		}
		if err != nil {
			return invalid(string(r.effect), "path %.200q: %v", r.path, err)
		}
	}
	return nil
}

// withStoredPaths adds, for each rule about a Secret's stringData, the same rule about where that is stored.
func withStoredPaths(rules []rule, t *schema.Type, desired any) []rule {
	if t.Name != schema.Secret {
		return rules
	}
	all := slices.Clone(rules)
	for _, r := range rules {
		if len(r.path) == 0 || r.path[0].Name != "stringData" {
			continue
		}
		if len(r.path) > 1 && r.path[1].Kind == fieldpath.Named || r.effect != ignoring {
			r.path = append(fieldpath.Path{fieldpath.Field("data")}, r.path[1:]...)
			all = append(all, r)
			continue
		}
		plain, _ := schema.Lookup(desired, "stringData").(schema.Object)
		for key := range plain {
			all = append(all, rule{effect: ignoring, path: fieldpath.Path{fieldpath.Field("data"), fieldpath.Field(key)}})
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
