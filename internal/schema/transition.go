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

// spellings are rules without their spaces and outer brackets. An @ stands for the same field each time, or for none.
// Reading a field that is absent is an error, which refuses the update.
var spellings = map[string]ban{
	"self@==oldSelf@":                                banChange | banAdding | banRemoving,
	"!has(oldSelf@)||self@==oldSelf@":                banChange | banRemoving,
	"!has(oldSelf@)||has(self@)&&self@==oldSelf@":    banChange | banRemoving,
	"!has(oldSelf@)||(has(self@)&&self@==oldSelf@)":  banChange | banRemoving,
	"has(oldSelf@)?self@==oldSelf@:true":             banChange | banRemoving,
	"!has(oldSelf@)||!has(self@)||self@==oldSelf@":   banChange,
	"!has(self@)||!has(oldSelf@)||self@==oldSelf@":   banChange,
	"!has(self@)||self@==oldSelf@":                   banChange | banAdding,
	"!has(oldSelf@)||has(self@)":                     banRemoving,
	"has(self@)||!has(oldSelf@)":                     banRemoving,
	"has(self@)==has(oldSelf@)":                      banAdding | banRemoving,
	"oldSelf@==''||self@==oldSelf@":                  banChangeOfNonZero,
	"self@==oldSelf@||oldSelf@==''":                  banChangeOfNonZero,
	"size(oldSelf@)==0||self@==oldSelf@":             banChangeOfNonZero,
	"!oldSelf.hasValue()||self==oldSelf.value()":     banChange,
	"has(self@)?self@==oldSelf@:!has(oldSelf@)":      banChange | banAdding | banRemoving,
	"has(oldSelf@)?self@==oldSelf@:!has(self@)":      banChange | banAdding | banRemoving,
	"!has(self@)&&!has(oldSelf@)||self@==oldSelf@":   banChange | banAdding | banRemoving,
	"(!has(self@)&&!has(oldSelf@))||self@==oldSelf@": banChange | banAdding | banRemoving,
	"!has(oldSelf@)&&!has(self@)||self@==oldSelf@":   banChange | banAdding | banRemoving,
	"(!has(oldSelf@)&&!has(self@))||self@==oldSelf@": banChange | banAdding | banRemoving,
}

var (
	selection = regexp.MustCompile(`\b(self|oldSelf)((?:\.\??\w+)+)(\(?)`)
	// sides puts self on the left of an equality.
	sides = strings.NewReplacer(
		"oldSelf@==self@", "self@==oldSelf@", "has(oldSelf@)==has(self@)", "has(self@)==has(oldSelf@)",
		"oldSelf.value()==self", "self==oldSelf.value()", `""`, "''")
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
	clause = selection.ReplaceAllStringFunc(clause, func(text string) string {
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
	t.bans, known = spellings[sides.Replace(clause)]
	if t.field == nil { // the server runs a rule only where both the old and the new value exist
		t.bans &^= banAdding | banRemoving
	}
	return t, known && len(fields) <= 1
}

// breaksTransition reports whether an update of a value of type t breaks a rule on its way, or below it.
func (t *Type) breaksTransition(u Update) bool {
	f := Member
	for depth := 0; ; depth++ {
		if depth <= u.Existing && t.bansAt(depth, f, u) {
			return true
		}
		switch {
		case depth == len(u.Path):
			return t.bansBelow(u)
		case u.Path[depth].Kind == fieldpath.Named:
			f, t = t.Child(u.Path[depth].Name)
		case t.Atomic:
			return false // the server cannot tell which old item a new one is
		default:
			f, t = Member, t.Items()
		}
	}
}

// bansAt judges an update by the rules of the value at that depth of its path, which has the type t.
func (t *Type) bansAt(depth int, f *Field, u Update) bool {
	if depth == len(u.Path) && u.To == nil {
		if u.To = f.Default; u.To == nil {
			return false
		}
	}
	return slices.ContainsFunc(t.transitions, func(rule transition) bool {
		path := slices.Clip(u.Path[:depth])
		for _, name := range rule.field {
			path = append(path, fieldpath.Field(name))
		}
		if !path.Overlaps(u.Path) {
			return false
		}
		if len(path) < len(u.Path) { // something inside the value changes
			if len(path) > u.Existing {
				return rule.bans&banAdding != 0
			}
			return rule.bans&(banChange|banChangeOfNonZero) != 0
		}
		return rule.bansUpdate(t, u.narrowedTo(path))
	})
}

func (rule transition) bansUpdate(owner *Type, u Update) bool {
	f, t := Member, owner
	for _, name := range rule.field {
		f, t = t.Child(name)
	}
	if u.To == nil {
		u.To = f.Default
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
func (t *Type) bansBelow(u Update) bool {
	from, _ := Open(u.From).(Object)
	if u.To == nil {
		return false
	}
	for name := range from {
		f, child := t.Child(name)
		below := u.narrowedTo(u.Path.Child(fieldpath.Field(name)))
		if below.Existing++; child.bansAt(len(below.Path), f, below) || child.bansBelow(below) {
			return true
		}
	}
	return false
}
