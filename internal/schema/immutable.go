package schema

import (
	"slices"
	"strings"
	"sync"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

// Update is one change to an object, seen among all that are made with it.
type Update struct {
	Path          fieldpath.Path
	From, To      any    // at Path; nil for absent
	Before, After Object // the whole object
	Existing      int    // how many of Path's steps lead to something in Before
	Typed         bool   // the object is a Go struct, which sends some zeros that Before and After leave out
	Notes         *Notes // shared by the updates that are made together
}

// restriction covers the paths of its row, apart from the updates that allows lets through.
type restriction struct {
	fields row
	allows func(Update) bool
}

type parsedRestriction struct {
	path   fieldpath.Path
	allows func(Update) bool
}

var restrictionsByType = sync.OnceValue(func() map[string][]parsedRestriction {
	byType := map[string][]parsedRestriction{}
	add := func(name string, r restriction) {
		for _, path := range strings.Fields(r.fields)[1:] {
			byType[name] = append(byType[name], parsedRestriction{fieldpath.MustParse(path), r.allows})
		}
	}
	for _, r := range restrictions {
		add(strings.Fields(r.fields)[0], r)
	}
	for groupKind, rows := range foreignRestrictions {
		for _, r := range rows {
			add(strings.Fields(r.fields)[0], r)
			add(groupKind, r)
		}
	}
	return byType
})

// Refuses reports whether the server refuses, or ignores, an update to an object of type t as immutable.
func (t *Type) Refuses(u Update) bool {
	name := t.Name
	if name == "" {
		group, _ := SplitAPIVersion(Text(Lookup(u.Before, "apiVersion")))
		name = group + "/" + Text(Lookup(u.Before, "kind"))
	} else if restrictionsByType()[name] == nil {
		name = tableName(name)
	}
	return addsLateFinalizer(u) || t.breaksTransition(u) || slices.ContainsFunc(restrictionsByType()[name], func(r parsedRestriction) bool {
		if !r.path.Overlaps(u.Path) {
			return false
		}
		narrowed := u.narrowedTo(r.path)
		changes := len(narrowed.Path) == len(u.Path) || !Untyped.Equal(narrowed.From, narrowed.To)
		return changes && (r.allows == nil || !r.allows(narrowed))
	})
}

// narrowedTo returns what an update of a whole struct does to the field at a longer path.
func (u Update) narrowedTo(path fieldpath.Path) Update {
	for len(u.Path) < len(path) && path[len(u.Path)].Kind == fieldpath.Named {
		step := path[len(u.Path)]
		u.Path, u.From, u.To = u.Path.Child(step), Lookup(u.From, step.Name), Lookup(u.To, step.Name)
	}
	return u
}

// under reports whether the update is at or below one of the paths.
func (u Update) under(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return fieldpath.MustParse(path).Covers(u.Path) })
}
