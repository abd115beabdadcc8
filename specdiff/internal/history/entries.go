package history

import (
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// Entry is one of an object's managedFields.
type Entry struct {
	manager, operation, apiVersion, subresource string

	text   []byte // its fields, in a typed object
	fields any    // or in an unstructured one
}

// TypedEntries returns the entries of a typed object.
func TypedEntries(managed []metav1.ManagedFieldsEntry) []Entry {
	entries := make([]Entry, len(managed))
	for i, e := range managed {
		entries[i] = Entry{manager: e.Manager, operation: string(e.Operation), apiVersion: e.APIVersion, subresource: e.Subresource}
		if e.FieldsV1 != nil {
			entries[i].text, _ = e.FieldsV1.MarshalJSON()
		}
	}
	return entries
}

// Entries returns those in the managedFields of an unstructured object.
func Entries(managed any) []Entry {
	list, isPlain := managed.([]any)
	if !isPlain {
		converted, _ := tree.From(managed)
		list, _ = converted.([]any)
	}
	entries := make([]Entry, len(list))
	for i, item := range list {
		e, _ := item.(schema.Object)
		text := func(name string) string { text, _ := e[name].(string); return text }
		entries[i] = Entry{text("manager"), text("operation"), text("apiVersion"), text("subresource"), nil, e["fieldsV1"]}
	}
	return entries
}

func (e *Entry) isApplyBy(manager string) bool {
	return e.manager == manager && e.operation == string(metav1.ManagedFieldsOperationApply) && e.subresource == ""
}

// owned returns the entry's fields, and false if it has none that can be read.
func (e *Entry) owned() (schema.Object, bool) {
	if e.text != nil {
		e.fields, e.text = decodeFields(string(e.text)), nil
	}
	fields, ok := e.fields.(schema.Object)
	return fields, ok
}

// decodeFields decodes a set of fields, or the key of an item in one. The server writes them without spaces,
// lists or fractions, and reading only that is several times quicker than a JSON library.
func decodeFields(text string) any {
	d := compactDecoder{rest: text}
	if value, ok := d.value(0); ok && d.rest == "" {
		return value
	}
	var value any
	if utiljson.Unmarshal([]byte(text), &value) != nil {
		return nil
	}
	return value
}

type compactDecoder struct{ rest string }

func (d *compactDecoder) take(token string) (found bool) {
	d.rest, found = strings.CutPrefix(d.rest, token)
	return found
}

func (d *compactDecoder) value(depth int) (any, bool) {
	switch {
	case d.take("{}"):
		return schema.Object(nil), true
	case strings.HasPrefix(d.rest, `"`):
		return d.text()
	case !d.take("{"):
		end := max(strings.IndexAny(d.rest, ",}"), 0)
		number, err := strconv.ParseInt(d.rest[:end], 10, 64)
		d.rest = d.rest[end:]
		return number, err == nil
	}
	object := schema.Object{}
	for more := true; more; more = d.take(",") {
		name, ok := d.text()
		if !ok || !d.take(":") || depth > tree.MaxDepth {
			return nil, false
		}
		if object[name], ok = d.value(depth + 1); !ok {
			return nil, false
		}
	}
	return object, d.take("}")
}

// text reads a string in which nothing is escaped but quotes.
func (d *compactDecoder) text() (string, bool) {
	if !d.take(`"`) {
		return "", false
	}
	escaped := false
	for i := 0; i < len(d.rest); i++ {
		switch d.rest[i] {
		case '"':
			text := d.rest[:i]
			if d.rest = d.rest[i+1:]; escaped {
				text = strings.ReplaceAll(text, `\"`, `"`)
			}
			return text, true
		case '\\':
			if i++; i == len(d.rest) || d.rest[i] != '"' {
				return "", false
			}
			escaped = true
		}
	}
	return "", false
}
