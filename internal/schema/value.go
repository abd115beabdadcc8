package schema

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// Canonical returns a spelling of a JSON scalar that all values of the same meaning share. Records on users'
// objects hold hashes of it, so it must not change.
func (t *Type) Canonical(value any) string {
	if text, err := t.parse(value); err == nil && text != "" {
		return text
	}
	if s, ok := value.(string); ok {
		return `"` + s
	}
	return Text(value)
}

// Text returns a JSON scalar as it is written in a path.
func Text(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	case int64:
		return strconv.FormatInt(v, 10)
	}
	return fmt.Sprint(value)
}

// Equal reports whether two JSON values have the same meaning, with nothing added to either.
func (t *Type) Equal(a, b any) bool {
	a, b = Open(a), Open(b)
	switch a := a.(type) {
	case Object:
		b, ok := b.(Object)
		if !ok || len(a) != len(b) {
			return false
		}
		for name := range a {
			if _, child := t.Child(name); !child.Equal(a[name], b[name]) {
				return false
			}
		}
		return true
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, t.Items().Equal)
	}
	return IsScalar(b) && (a == b || t.Kind >= Quantity && t.Canonical(a) == t.Canonical(b))
}

// IsScalar reports whether a JSON value is neither an object nor a list.
func IsScalar(value any) bool {
	switch value.(type) {
	case nil, string, int64, bool:
		return true
	case Object, []any, Deferred:
		return false
	}
	return true
}

// IsZero reports whether a JSON value is one that a Go client would leave out.
func (t *Type) IsZero(value any) bool {
	switch v := Open(value).(type) {
	case Object:
		return len(v) == 0
	case []any:
		return len(v) == 0
	case string:
		return v == "" || (t.Kind == Quantity || t.Kind == Duration) && t.Canonical(v) == "0"
	}
	return value == nil || value == false || value == int64(0) || value == Null
}

var expected = [...]string{
	Struct: "an object", Map: "an object", List: "a list", String: "a string", Bool: "true or false",
	Number: "a number", IntOrString: "an integer or a string", Quantity: "a quantity, such as 100m or 1Gi",
	Duration: "a duration, such as 1h30m", Time: "a time in RFC 3339", Bytes: "a string in base64",
}

// Check returns an error, which does not quote it, if a JSON value cannot be of type t. It does not look inside.
func (t *Type) Check(value any) error {
	var ok bool
	switch value.(type) {
	case Object:
		ok = t.Kind == Struct || t.Kind == Map
	case []any:
		ok = t.Kind == List
	case string:
		ok = t.Kind == String || t.Kind >= IntOrString
	case bool:
		ok = t.Kind == Bool
	case int64:
		ok = t.Kind == Number || t.Kind == IntOrString || t.Kind == Quantity
	case float64:
		ok = t.Kind == Number || t.Kind == Quantity
	case null:
		return nil
	}
	var err error
	switch {
	case ok && t.Kind == Quantity && (IsPlainQuantity(value) || t.Loose && strings.HasSuffix(Text(value), "%")):
	case ok && t.Kind == Quantity:
		_, err = parseQuantity(value)
	case ok && t.Kind > Quantity:
		_, err = t.parse(value)
	}
	if ok && err == nil || t.Kind == Any {
		return nil
	}
	return errors.New("must be " + expected[t.Kind])
}

// parse returns the canonical form of a value of a kind that has several spellings, and "" for other kinds.
func (t *Type) parse(value any) (string, error) {
	switch t.Kind {
	case Quantity:
		return canonicalQuantity(value, t.Rounded)
	case Duration:
		d, err := time.ParseDuration(Text(value))
		if err != nil && t.Loose {
			return "", nil // OpenAPI's format also takes "3 days", which is then compared as text
		}
		return strconv.FormatInt(int64(d), 10), err
	case Time:
		text := Text(value)
		if t.Loose {
			text = strings.ToUpper(text) // OpenAPI's format also takes t and z
		}
		instant, err := time.Parse(time.RFC3339, text)
		return instant.UTC().Format(time.RFC3339Nano), err
	case Bytes:
		data, err := base64.StdEncoding.DecodeString(Text(value))
		return `"` + string(data), err
	}
	return "", nil
}

// IsPlainQuantity reports whether a value is a usual spelling, such as 100m or 2Gi, that need not be parsed.
func IsPlainQuantity(value any) bool {
	text, _ := value.(string)
	digits := 0
	for digits < len(text) && '0' <= text[digits] && text[digits] <= '9' {
		digits++
	}
	suffix := text[digits:]
	return digits > 0 && digits < 16 && (suffix == "" || suffix == "m" || suffix == "Mi" || suffix == "Gi")
}

func parseQuantity(value any) (resource.Quantity, error) {
	text := strings.TrimSpace(Text(value))
	if isOutOfRange(text) {
		return resource.Quantity{}, errors.New("out of range")
	}
	return resource.ParseQuantity(text)
}

func canonicalQuantity(value any, rounded bool) (string, error) {
	q, err := parseQuantity(value)
	if err != nil {
		return "", err
	}
	if q.IsZero() {
		return "0", nil
	}
	if rounded {
		q = quantity.Stored(q)
	}
	decimal := q.AsDec().String()
	if strings.Contains(decimal, ".") {
		decimal = strings.TrimSuffix(strings.TrimRight(decimal, "0"), ".")
	}
	return decimal, nil
}
