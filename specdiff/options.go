package specdiff

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
)

// An Option changes how two values are compared. It can be made once and shared between goroutines. One that
// is malformed, or whose path cannot exist in the type, makes the call that gets it return an error.
type Option interface {
	settings() *settings
}

func atPaths(r plan.Rule, paths ...string) *settings {
	s := &settings{}
	for _, text := range paths {
		var err error
		if r.Path, err = fieldpath.Parse(text); err != nil {
			return &settings{err: invalid(r.Effect.String(), "path %.200q: %v", text, err)}
		}
		s.rules = append(s.rules, r)
	}
	return s
}

// Ignore leaves the paths to others: they are not compared, written or removed. They are still set where an
// object, or the list item or optional struct that holds them, is first created, so Ignore("spec.replicas") means "set at first,
// then leave alone". See [Path] for the syntax.
func Ignore(paths ...string) Option { return atPaths(plan.Rule{Effect: plan.Ignore}, paths...) }

// Exact tolerates no additions at or below the paths, apart from the defaults that the API server is known to
// fill in; with no path, anywhere. [MergeInto] removes what it finds there, so a webhook that keeps adding it
// needs a [Memo]. Between Exact and [AllowAdditions] the longer path wins, then the later option.
func Exact(paths ...string) Option {
	return atPaths(plan.Rule{Effect: plan.Exact}, orEverywhere(paths)...)
}

// AllowAdditions tolerates additions at or below the paths even in atomic lists and maps, selectors and rules.
// With no path this holds everywhere, which is the plain additions-only rule. A member that desired drops then
// goes unnoticed without [Track].
func AllowAdditions(paths ...string) Option {
	return atPaths(plan.Rule{Effect: plan.AllowAdditions}, orEverywhere(paths)...)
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
		return &settings{err: invalid("ListKeys", "path %.200q needs the names of one or more different fields", path)}
	}
	return atPaths(plan.Rule{Effect: plan.ListKeys, Keys: slices.Clone(keys)}, path)
}

// Equate decides with equal whether the values at path match, where desired sets one and live has one. Both
// are decoded from JSON into a T. If they do not match, [MergeInto] writes desired's value whole, with any
// ignored paths below it.
func Equate[T any](path string, equal func(desired, live T) bool) Option {
	if equal == nil {
		return &settings{err: invalid("Equate", "path %.200q needs a function", path)}
	}
	t := schema.Of(reflect.TypeFor[T]())
	return atPaths(plan.Rule{Effect: plan.Equate, Equal: func(desired, live any) (bool, error) {
		d, ok := decode[T](t, desired)
		if !ok {
			return false, fmt.Errorf("cannot be read as the %s that Equate asks for", reflect.TypeFor[T]())
		}
		l, ok := decode[T](t, live)
		return ok && equal(d, l), nil
	}}, path)
}

// decode reads a tree as a T, which t describes.
func decode[T any](t *schema.Type, value any) (decoded T, ok bool) {
	if decoded, ok = value.(T); ok && t.Kind == schema.String {
		return decoded, true
	}
	if !schema.HasSoundQuantities(reflect.TypeFor[T](), value) {
		return decoded, false
	}
	var fresh T
	text, err := json.Marshal(value)
	ok = err == nil && json.Unmarshal(text, &fresh) == nil
	return fresh, ok
}

// Immutable flags every change at or below the paths as Immutable, for a field whose update a webhook, or a
// rule that [Schema] cannot read, refuses.
func Immutable(paths ...string) Option { return atPaths(plan.Rule{Effect: plan.Immutable}, paths...) }

// RequireZeros puts back a false, 0, "", [] or {} that desired sets at or below the paths and live lacks; with no
// path, anywhere. It is for unstructured or raw content, where the server keeps a zero and a controller may
// tell it from absence. It is not the default since a controller that writes the object back through a Go
// type drops such zeros, and the two would then take turns.
func RequireZeros(paths ...string) Option {
	return atPaths(plan.Rule{Effect: plan.RequireZeros}, orEverywhere(paths)...)
}

// Schema supplies a custom resource's schema, for its list keys, defaults, quantities, durations and times, and
// for the rules such as self == oldSelf that make a field immutable. Parsing it is slow, so make the option once.
//
// It takes JSON or YAML of at most 4 MiB: the openAPIV3Schema of one version, a CustomResourceDefinition, or a
// List or bundle of several. The definition is picked by the object's group and kind, or, where a typed object
// has no TypeMeta, by the name of its Go type. If there is none for the object, that is an error.
//
// No CEL is run. These rules are read, with either side of == or || first, also among others that are joined by &&. Any
// other rule restricts nothing. The first two do not apply to a field that comes or goes, be it a whole map or list.
//
//	self == oldSelf                          refuses a change
//	oldSelf == "" || self == oldSelf         a change of what is not empty; likewise with size(oldSelf) == 0 or oldSelf.size() == 0
//	self.a == oldSelf.a                      a change, an addition and a removal
//	!has(oldSelf.a) || self.a == oldSelf.a   a change and a removal
//	!has(oldSelf.a) || has(self.a)           a removal
//	has(self.a) == has(oldSelf.a)            an addition and a removal
//
// Go sends a struct or a quantity that is no pointer even when it is empty, unless it has omitzero. In a typed live
// object such a field therefore never comes or goes: it changes.
func Schema(document []byte) Option {
	parsed, err := schema.ParseDefinitions(document)
	if err != nil {
		return &settings{err: invalid("Schema", "%v", err)}
	}
	return &settings{crds: &crds{definitions: parsed}}
}

// Track notices what owner no longer wants. [MergeInto] keeps a record of the paths that desired sets, and no
// values, in the object's annotation reconcilekit/track.<owner>. A path that is in the record and no longer in
// desired is a change, and is removed: list items and structs whole, maps key by key.
//
// Never removed are ignored paths, paths in another owner's record, and spec.replicas. A volume or a resource
// claim stays, still recorded, while a container or mount that is not ours refers to it. An object whose record
// is missing or damaged gets a new one and loses nothing. While another owner's record cannot be read, removals
// wait. A map may have any number of keys; any other record past 64 KiB is an error.
//
// Desired has to set a value on every pass, also a generated one: see the package's traps.
//
// The owner is any name that stays the same from one release of the operator to the next. Under a new name the
// old record looks like someone else's, until you delete its annotation.
func Track(owner string) Option {
	if owner == "" {
		return &settings{err: invalid("Track", "needs the name of an owner")}
	}
	return &settings{recordKey: record.Key(owner)}
}

// Previous notices removals by the desired object of the last write, in any form that desired may have; nil
// stands for none. Of another API version, the paths count that this one has too. Beside [Track] it is read only where the object has no record yet, which is how to move
// from a last-applied annotation.
func Previous(desired any) Option { return &settings{previous: desired} }

// Applied makes [Matches] answer whether a server-side apply of desired by this field manager would change
// nothing, neither a value nor who owns it. It reads the manager's Apply entry in live's managedFields. Where
// there is none, as in a cache that strips them, they match only if desired sets nothing.
//
// One of the package's traps is about using it with [Ignore].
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
