// Package excerpt shortens what an error or a message repeats of its input, so that it fits a condition or a log.
package excerpt

import (
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// maxBytes leaves any name whole, and keeps a field error's three parts within an Event's note.
const maxBytes = 320

// Of returns text, without its middle if it is long. The end stays, since that is where an error has its cause.
func Of(text string) string {
	const gap, kept = " ... ", maxBytes/2 - 3
	if len(text) <= maxBytes {
		return text
	}
	return strings.ToValidUTF8(text[:kept], "") + gap + strings.ToValidUTF8(text[len(text)-kept:], "")
}

// Error returns a copy of err whose path, value and detail are excerpts.
func Error(err *field.Error) *field.Error {
	short := *err
	short.Field, short.Detail = Of(err.Field), Of(err.Detail)
	if value := reflect.ValueOf(err.BadValue); value.Kind() == reflect.String && value.Len() > maxBytes {
		short.BadValue = Of(value.String())
	}
	return &short
}
