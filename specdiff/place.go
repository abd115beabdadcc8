package specdiff

import (
	"slices"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/record"
	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// tolerance says which additions are tolerated. It is inherited by everything below a place.
type tolerance uint8

const (
	usual         tolerance = iota // all but new members of atomic lists and maps
	exactByType                    // only known defaults, and members of lists that others are known to add to
	exactByOption                  // only known defaults
	allAdditions
)

func (t tolerance) exact() bool { return t == exactByType || t == exactByOption }

// within returns the tolerance inside a value of that type.
func (t tolerance) within(typ *schema.Type) tolerance {
	if t == usual && typ.Exact {
		return exactByType
	}
	return t
}

// closes reports whether a list or map of that type may have no members but the desired ones.
func (t tolerance) closes(typ *schema.Type) bool {
	switch t {
	case usual:
		return typ.Atomic && !typ.Shared && typ.Kind != schema.Struct
	case exactByType:
		return !typ.Shared
	}
	return t == exactByOption
}

// place is all that holds at one path: its type, the options that reach it, and who set it before.
type place struct {
	name      string // of the field or map key
	field     *schema.Field
	typ       *schema.Type
	tolerance tolerance
	sensitive bool
	secret    bool // this is the root of a Secret

	depth   int
	rules   []*rule // those whose paths go on below
	ignored bool
	keys    []string
	equal   func(desired, live any) (bool, error)

	unsetKeys []string // of an item whose key changes: those that desired leaves out go back to their defaults

	mine    *record.Node
	theirs  []*record.Node
	applied bool // mine is from managedFields
}

func rootPlace(t *schema.Type, rules []rule) place {
	var reaching []*rule
	for i := range rules {
		reaching = append(reaching, &rules[i])
	}
	return place{field: schema.Member, typ: t}.arrive(reaching)
}

// arrive puts into effect the type, and those of the rules that end here.
func (p place) arrive(rules []*rule) place {
	p.rules, p.keys, p.equal, p.unsetKeys = nil, nil, nil, nil
	p.sensitive = p.sensitive || p.typ.Sensitive
	p.tolerance = p.tolerance.within(p.typ)
	for _, r := range rules {
		if len(r.path) > p.depth {
			p.rules = append(p.rules, r)
			continue
		}
		switch r.effect {
		case ignoring:
			p.ignored = true
		case exacting:
			p.tolerance = exactByOption
		case allowing:
			p.tolerance = allAdditions
		case keying:
			p.keys = r.keys
		case equating:
			p.equal = r.equal
		}
	}
	return p
}

// descend returns the place of a child, given which steps of a rule's path lead to it. Its history is not set.
func (p place) descend(f *schema.Field, t *schema.Type, leadsThere func(fieldpath.Step) bool) place {
	var reaching []*rule
	for _, r := range p.rules {
		if step := r.path[p.depth]; step.Kind == fieldpath.Wildcard || leadsThere(step) {
			reaching = append(reaching, r)
		}
	}
	p.name, p.field, p.typ, p.mine, p.theirs = "", f, t, nil, nil
	p.secret = false
	p.depth++
	return p.arrive(reaching)
}

// child returns the place of a field or map key.
func (p place) child(name string) place {
	f, t := p.typ.Child(name)
	c := p.descend(f, t, fieldpath.Field(name).Selects)
	c.name = name
	c.sensitive = c.sensitive || schema.HoldsSecrets(name, p.secret)
	return c.recalling(p, name, 0)
}

// item returns the place of a list's item. It is the nth with its key, counting from 0.
func (p place) item(value any, index, nth int) place {
	items := p.typ.Items()
	return p.descend(schema.Member, items, func(step fieldpath.Step) bool {
		if step.Kind != fieldpath.Keyed {
			return step.Selects(fieldpath.Index(index))
		}
		return (step.Index == 0 || step.Index == nth+1) && !slices.ContainsFunc(step.Keys, func(k fieldpath.Key) bool {
			return keyValue(items, value, k.Name) != k.Value
		})
	})
}

// recalling returns p with the history that its parent has under a name.
func (p place) recalling(parent place, name string, nth int) place {
	if named := parent.mine.Named(name); len(named) > 0 {
		p.mine = named[min(nth, len(named)-1)]
	}
	if p.applied && p.mine == nil {
		return p // in managedFields every addition has an owner, and that is no reason to keep it
	}
	for _, other := range parent.theirs {
		if child := other.Child(name); child != nil {
			p.theirs = append(p.theirs, child)
		}
	}
	// An apply replaces what is atomic, and managedFields do not say what was in it.
	if p.applied && p.mine.IsLeaf() && p.tolerance != allAdditions && (p.typ.Atomic || p.typ.Kind == schema.Any) {
		p.tolerance = exactByOption
		if p.typ.Refilled {
			p.tolerance = exactByType
		}
	}
	return p
}

// listKeys returns the fields that identify the items of the list here, if any do.
func (p place) listKeys() []string {
	if p.keys != nil {
		return p.keys
	}
	return p.typ.Keys
}

// closed reports whether the list or map here may have no members but the desired ones.
func (p place) closed(value any) bool {
	if p.keys != nil {
		return p.tolerance.exact()
	}
	return p.tolerance.closes(p.typ.For(value))
}

// presenceCounts reports whether the value here differs from absence even when it is zero or empty.
func (p place) presenceCounts(value any) bool {
	object, isObject := value.(schema.Object)
	return p.field.Optional || p.typ.Kind == schema.Any && isObject && len(object) == 0 && !schema.IsPlainContainer(p.name)
}

// expects reports whether a rule with that effect holds somewhere below.
func (p place) expects(e effect) bool {
	return slices.ContainsFunc(p.rules, func(r *rule) bool { return r.effect == e })
}
