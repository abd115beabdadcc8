package specdiff

import (
	"encoding/json"
	"strings"

	"github.com/reconcilekit/reconcilekit/internal/schema"
)

const hidden = "(hidden)"

// render returns a value as JSON, with what is secret hidden.
func render(at place, value any) string {
	if value == nil {
		return ""
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(mask(at.typ, value, at.sensitive)) // a tree always can be
	return strings.TrimSuffix(text.String(), "\n")
}

func mask(t *schema.Type, value any, sensitive bool) any {
	sensitive = sensitive || t.Sensitive
	switch v := value.(type) {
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
