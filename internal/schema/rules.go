package schema

import (
	"strings"
	"sync"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

//go:generate go run ./gen -version v0.37.2 -out table_markers.go

// marker is what upstream's comments say about a field.
type marker struct {
	keys         []string
	set, atomic  bool
	defaultValue any
}

func (m marker) applyTo(f *Field) {
	f.Default = m.defaultValue
	if m.keys == nil && !m.set && !m.atomic {
		return
	}
	f.Type = f.Type.clone()
	f.Type.Keys, f.Type.Atomic = m.keys, m.atomic
	if !m.atomic {
		f.Type.Order = Unordered
	}
}

// A table row names fields as "core/v1.Pod spec.tolerations spec.nodeSelector": a type, then paths below it.
// A path of several steps gives the field a meaning only in that place.
type row = string

// rule changes the field at a path. The field and its type are copies that it may write to.
type rule struct {
	path   fieldpath.Path
	change func(*Field)
}

func (r rule) applyTo(f *Field) {
	f.Type = f.Type.clone()
	r.change(f)
}

// ruleSet holds rules by the name of the type that their paths start from.
type ruleSet map[string][]rule

func (s ruleSet) add(change func(*Field), rows ...row) {
	for _, r := range rows {
		words := strings.Fields(r)
		for _, path := range words[1:] {
			s[words[0]] = append(s[words[0]], rule{fieldpath.MustParse(path), change})
		}
	}
}

var tableRules = sync.OnceValue(func() ruleSet {
	s := ruleSet{}
	addListRules(s)
	addDefaultRules(s)
	addUnionRules(s)
	addFieldRules(s)
	addReferenceRules(s)
	addOverrideRules(s)
	return s
})

// applyTables finishes a built-in struct type, whose own fields already have their rules.
func applyTables(t *Type) {
	name := tableName(t.Name)
	t.Exact = exactTypes[name]
	t.Atomic = markers[t.Name].atomic
	t.Rewrite, t.Discard, t.Amend, t.MakeRoom = rewrites[name], discards[name], amendments[name], roomMakers[name]
	for _, r := range tableRules()[name] {
		if len(r.path) > 1 {
			*t = *t.with(r)
		}
	}
}

// with returns t with a rule applied, copying the types along its path. A field that this version of the
// API does not have is passed over.
func (t *Type) with(r rule) *Type {
	step, rest := r.path[0], rule{r.path[1:], r.change}
	t = t.clone()
	if step.Kind == fieldpath.Wildcard && t.Elem != nil {
		t.Elem = t.Elem.with(rest)
		return t
	}
	if shared := t.Field(step.Name); shared != nil {
		f := *shared
		if len(rest.path) == 0 {
			r.applyTo(&f)
		} else {
			f.Type = f.Type.with(rest)
		}
		t.put(&f)
	}
	return t
}
