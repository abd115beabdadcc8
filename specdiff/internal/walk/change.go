package walk

import (
	"encoding/json"
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/plan"
)

// Kind says how a value changes.
type Kind int8

// The kinds of change.
const (
	Changed Kind = iota
	Added
	Removed
	Reordered
)

// Change is one way in which live has to change.
type Change struct {
	Path          fieldpath.Path
	RecordPath    []string // of a removal, or a change that is another owner's to make
	Kind          Kind
	Desired, Live any

	Existing   int    // how many of Path's steps lead to something in live
	ByHistory  bool   // it is removed only because we set it before
	ToDefault  bool   // the server will fill in the same value again
	Immutable  bool   // an option says so
	OtherOwner string // has recorded the same atomic list or port name, so the change is not made

	typ       *schema.Type
	sensitive bool
}

// report notes a change at the current path, and returns whether it is to be made.
func (w *walker) report(at *position, c Change) bool {
	if w.probing {
		w.failed = true
		return false
	}
	c.Path, c.typ, c.sensitive = w.currentPath(), at.Type, at.Sensitive
	if c.Existing = len(c.Path) - w.missing; c.Live == nil && at.Name == "" {
		c.Existing-- // a new item
	}
	if c.Kind == Removed || c.OtherOwner != "" {
		c.RecordPath = w.recordPath()
	}
	c.Immutable = at.Has(plan.Immutable) || at.Name != "" && c.Kind != Reordered &&
		(at.Reaches(plan.Immutable, c.Desired) || at.Reaches(plan.Immutable, c.Live))
	if w.Changes = append(w.Changes, c); w.Suppress != nil && w.Suppress(&w.Changes[len(w.Changes)-1]) {
		w.Changes = w.Changes[:len(w.Changes)-1]
		return false
	}
	return c.OtherOwner == ""
}

const hidden = "(hidden)"

// Render returns one of the change's values as JSON, with what is secret hidden.
func (c *Change) Render(value any) string {
	if value == nil {
		return ""
	}
	masked := mask(c.typ, value, c.sensitive)
	if text, ok := masked.(string); ok && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return `"` + text + `"`
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(masked) // a tree always can be
	return strings.TrimSuffix(text.String(), "\n")
}

func mask(t *schema.Type, value any, sensitive bool) any {
	if t == nil {
		t = schema.Untyped
	}
	sensitive = sensitive || t.Sensitive
	switch v := schema.Open(value).(type) {
	case schema.Object:
		masked := make(schema.Object, len(v))
		for name, child := range v {
			_, childType := t.Child(name)
			masked[name] = mask(childType, child, sensitive || isUntypedSecret(t, v))
		}
		return masked
	case []any:
		masked := make([]any, len(v))
		for i, item := range v {
			masked[i] = mask(t.Items(), item, sensitive)
		}
		return masked
	}
	if sensitive {
		return hidden
	}
	return value
}

// isUntypedSecret recognises a Secret that has no schema, such as one inside a custom resource.
func isUntypedSecret(t *schema.Type, object schema.Object) bool {
	return t.Name == "" && object["kind"] == "Secret" && (object["data"] != nil || object["stringData"] != nil)
}
