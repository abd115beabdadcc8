package schema

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
)

// This file reads the validation rules by which a CustomResourceDefinition makes a value immutable. It knows
// their usual spellings, and evaluates no CEL: a rule that it does not know restricts nothing.

// A transition restricts the updates of the value that has the rule, or of a field below it.
type transition struct {
	field []string
	bans  ban
}

type ban uint8

const (
	banChange ban = 1 << iota
	banChangeOfNonZero
	banAdding
	banRemoving
)

// spellings are rules without their spaces and outer brackets, and with their alternatives sorted. An @ stands for
// the same field each time, or for none. Reading a field that is absent is an error, which refuses the update.
var spellings = map[string]ban{
	"self@==oldSelf@":                              banChange | banAdding | banRemoving,
	"!has(oldSelf@)||self@==oldSelf@":              banChange | banRemoving,
	"!has(oldSelf@)||has(self@)&&self@==oldSelf@":  banChange | banRemoving,
	"has(oldSelf@)?self@==oldSelf@:true":           banChange | banRemoving,
	"!has(oldSelf@)||!has(self@)||self@==oldSelf@": banChange,
	"!has(self@)||self@==oldSelf@":                 banChange | banAdding,
	"!has(oldSelf@)||has(self@)":                   banRemoving,
	"has(self@)==has(oldSelf@)":                    banAdding | banRemoving,
	"oldSelf@==''||self@==oldSelf@":                banChangeOfNonZero,
	"self@==oldSelf@||size(oldSelf@)==0":           banChangeOfNonZero,
	"!oldSelf.hasValue()||self==oldSelf.value()":   banChange,
	"has(self@)?self@==oldSelf@:!has(oldSelf@)":    banChange | banAdding | banRemoving,
	"has(oldSelf@)?self@==oldSelf@:!has(self@)":    banChange | banAdding | banRemoving,
	"!has(self@)&&!has(oldSelf@)||self@==oldSelf@": banChange | banAdding | banRemoving,
	"!has(oldSelf@)&&!has(self@)||self@==oldSelf@": banChange | banAdding | banRemoving,
}

var (
	selection  = regexp.MustCompile(`\b(self|oldSelf)((?:\.\??\w+)+)(\(?)`)
	sizeMethod = regexp.MustCompile(`\b(oldSelf(?:\.\w+)*)\.size\(\)`)
	// sides puts self on the left of an equality, and a constant on the right.
	sides = strings.NewReplacer(
		"oldSelf@==self@", "self@==oldSelf@", "has(oldSelf@)==has(self@)", "has(self@)==has(oldSelf@)",
		"oldSelf.value()==self", "self==oldSelf.value()", "0==size(oldSelf@)", "size(oldSelf@)==0",
		"''==oldSelf@", "oldSelf@==''", `""==oldSelf@`, "oldSelf@==''", `""`, "''")
	// CEL has escapes for the names that it cannot spell.
	escapes = strings.NewReplacer("__dot__", ".", "__dash__", "-", "__slash__", "/", "__underscores__", "__", "__namespace__", "namespace")
	bare    = regexp.MustCompile(`\b(self|oldSelf)\b([^@.]|$)`)
)

func transitionsOf(schema Object) []transition {
	var all []transition
	rules, _ := schema["x-kubernetes-validations"].([]any)
	for _, rule := range rules {
		for _, clause := range clauses(strings.Join(strings.Fields(Text(Lookup(rule, "rule"))), "")) {
			if t, known := parseTransition(clause); known {
				all = append(all, t)
			}
		}
	}
	return all
}

// clauses splits a rule into the parts that all have to hold.
func clauses(rule string) []string {
	const longest = 4096
	if len(rule) > longest {
		return nil
	}
	var parts []string
	depth, start, enclosed := 0, 0, strings.HasPrefix(rule, "(")
	for i, c := range []byte(rule) {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
			enclosed = enclosed && (depth > 0 || i == len(rule)-1)
		case depth > 0:
		case c == '|' || c == '?' && i > 0 && rule[i-1] != '.':
			return []string{rule}
		case i >= start && strings.HasPrefix(rule[i:], "&&"):
			parts, start = append(parts, clauses(rule[start:i])...), i+len("&&")
		}
	}
	switch {
	case start > 0:
		return append(parts, clauses(rule[start:])...)
	case enclosed && depth == 0:
		return clauses(rule[1 : len(rule)-1])
	}
	return []string{rule}
}

func parseTransition(clause string) (t transition, known bool) {
	var fields []string
	clause = selection.ReplaceAllStringFunc(sizeMethod.ReplaceAllString(clause, "size($1)"), func(text string) string {
		match := selection.FindStringSubmatch(text)
		if match[3] != "" {
			return text // a method
		}
		fields = append(fields, strings.ReplaceAll(match[2], "?", ""))
		return match[1] + "@"
	})
	if len(fields) == 0 && !strings.Contains(clause, ".") {
		clause = bare.ReplaceAllString(clause, "$1@$2")
	}
	if fields = slices.Compact(fields); len(fields) == 1 {
		for name := range strings.SplitSeq(fields[0][1:], ".") {
			t.field = append(t.field, escapes.Replace(name))
		}
	}
	t.bans, known = spellings[sortAlternatives(sides.Replace(clause))]
	if t.field == nil { // the server runs a rule only where both the old and the new value exist
		t.bans &^= banAdding | banRemoving
	}
	return t, known && len(fields) <= 1
}

// sortAlternatives also takes off their brackets. The order of alternatives means nothing in CEL, even for errors.
func sortAlternatives(clause string) string {
	alternatives := strings.Split(clause, "||")
	for i, text := range alternatives {
		if strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")") {
			alternatives[i] = text[1 : len(text)-1]
		}
	}
	slices.Sort(alternatives)
	return strings.Join(alternatives, "||")
}

// breaksTransition reports whether an update of a value of type t breaks a rule on its way, or below it.
func (t *Type) breaksTransition(u Update) bool {
	u.Existing = t.existing(u)
	f, root := Member, t
	for depth := 0; ; depth++ {
		if depth <= u.Existing && t.bansAt(root, depth, f, u) {
			return true
		}
		switch {
		case depth == len(u.Path):
			return t.bansBelow(root, u)
		case u.Path[depth].Kind == fieldpath.Named:
			f, t = t.Child(u.Path[depth].Name)
		case t.Atomic:
			return false // the server cannot tell which old item a new one is
		default:
			f, t = Member, t.Items()
		}
	}
}

// existing returns how many steps of an update's path lead to something that the server holds.
func (t *Type) existing(u Update) int {
	for depth, step := range u.Path {
		f := Member
		if step.Kind == fieldpath.Named {
			f, t = t.Child(step.Name)
		} else {
			t = t.Items()
		}
		if depth >= u.Existing && u.sent(f) == nil {
			return depth
		}
	}
	return len(u.Path)
}

// sentZeros are what encoding/json writes for a zero Go value. A time, a list and a map are null, which is pruned.
var sentZeros = map[Kind]any{
	Struct: Object{}, String: "", Bool: false, Number: int64(0), IntOrString: int64(0), Quantity: "0", Duration: "0s",
}

// sent returns what is sent for a field that a tree lacks, or nil.
func (u Update) sent(f *Field) any {
	if !u.Typed || f.Nullable || f.KeepsZero || !f.SentWhenZero() {
		return nil
	}
	return sentZeros[f.Type.Kind]
}

// stored returns what the server has for a field with that value in a tree, if it has the field's parent.
func (u Update) stored(f *Field, value any) any {
	if value == nil {
		value = u.sent(f)
	}
	if value == nil {
		return f.Default
	}
	return value
}

// lasts reports whether the server still has a value at a path after an update. A map or a keyed list that goes
// whole is removed member by member, and only the merged object shows that none is left.
func (u Update) lasts(root *Type, path fieldpath.Path) bool {
	if u.To != nil || len(path) == 0 || path[len(path)-1].Kind != fieldpath.Named || u.find(after, root, path) != nil {
		return true
	}
	parentPath := path[:len(path)-1]
	if len(parentPath) > 0 && parentPath[len(parentPath)-1].Kind != fieldpath.Named && u.find(after, root, parentPath) == nil {
		return true // an item whose key cannot be followed
	}
	parent, err := root.Resolve(parentPath)
	if err != nil {
		return true
	}
	f, _ := parent.Child(path[len(path)-1].Name)
	return u.sent(f) != nil && u.lasts(root, parentPath)
}

// bansAt judges an update by the rules of the field f, which has the type t and lies at that depth of its path.
func (t *Type) bansAt(root *Type, depth int, f *Field, u Update) bool {
	if len(t.transitions) == 0 {
		return false
	}
	if own := u.Path[:depth]; depth < len(u.Path) && !u.lasts(root, own) {
		u.Path, u.From, u.To = own, u.find(before, root, own), nil
	}
	if depth == len(u.Path) && u.To == nil {
		if u.stored(f, nil) == nil || depth > 0 && !u.lasts(root, u.Path[:depth-1]) {
			return false
		}
		u.To = u.stored(f, nil)
	}
	return slices.ContainsFunc(t.transitions, func(rule transition) bool {
		path := slices.Clip(u.Path[:depth])
		for _, name := range rule.field {
			path = append(path, fieldpath.Field(name))
		}
		switch {
		case !path.Overlaps(u.Path):
			return false
		case len(path) >= len(u.Path):
			return rule.bansUpdate(t, f, u.narrowedTo(path))
		case len(path) > u.Existing:
			return rule.bans&banAdding != 0
		case !u.lasts(root, path):
			return rule.bansUpdate(t, f, Update{From: u.find(before, root, path), Typed: u.Typed})
		}
		// Something inside the value changes.
		return rule.bans&banChange != 0 || rule.bans&banChangeOfNonZero != 0 && !Untyped.IsZero(u.find(before, root, path))
	})
}

// bansUpdate judges an update of the value that the rule restricts. The rule is that of the field f, of type t.
func (rule transition) bansUpdate(t *Type, f *Field, u Update) bool {
	for _, name := range rule.field {
		f, t = t.Child(name)
	}
	if u.To = u.stored(f, u.To); u.From == nil {
		u.From = u.sent(f)
	}
	switch {
	case t.Equal(u.From, u.To):
		return false
	case u.From == nil:
		return rule.bans&banAdding != 0
	case u.To == nil:
		return rule.bans&banRemoving != 0
	}
	return rule.bans&banChange != 0 || rule.bans&banChangeOfNonZero != 0 && !t.IsZero(u.From)
}

// bansBelow judges the replacement of one whole object by another, field by field.
func (t *Type) bansBelow(root *Type, u Update) bool {
	from, _ := Open(u.From).(Object)
	if u.To == nil {
		return false
	}
	for name := range from {
		f, child := t.Child(name)
		below := u.narrowedTo(u.Path.Child(fieldpath.Field(name)))
		if below.Existing++; child.bansAt(root, len(below.Path), f, below) || child.bansBelow(root, below) {
			return true
		}
	}
	return false
}
