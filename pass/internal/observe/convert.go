package observe

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconcilekit/reconcilekit/pass"
)

// Pointer is the pointer to an API type.
type Pointer[T any] interface {
	*T
	pass.Object
}

// As returns the latest copy as a T, to read. It is nil if there is none, or none that can be read as a T.
func As[T any, P Pointer[T]](e *Entry) P {
	if !e.Readable() {
		return nil
	}
	if typed, ok := e.Object.(P); ok {
		return typed
	}
	if typed, ok := e.remembered().converted.(P); ok {
		return typed
	}
	typed, err := Convert[T, P](e.Object)
	if err != nil {
		return nil
	}
	e.memo.converted = typed
	return typed
}

// Parsed returns what parse makes of an entry's latest copy, to read. It is called once for a copy, however many plans ask.
func Parsed[T any](e *Entry, parse func() T) T {
	value, known := e.remembered().parsed.(T)
	if !known {
		value = parse()
		e.memo.parsed = value
	}
	return value
}

// Convert returns an object as a T, to read: itself if it is one.
func Convert[T any, P Pointer[T]](o pass.Object) (P, error) {
	if typed, ok := o.(P); ok {
		return typed, nil
	}
	typed := P(new(T))
	return typed, Recode(o, typed)
}

// Clone copies an object. Unstructured.DeepCopy panics on the ints and string maps that people write by hand.
func Clone(o pass.Object) (pass.Object, error) {
	if _, loose := o.(runtime.Unstructured); !loose {
		return o.DeepCopyObject().(pass.Object), nil
	}
	content, err := Content(o)
	return &unstructured.Unstructured{Object: content}, err
}

// Content returns a copy of an object in unstructured form.
func Content(o pass.Object) (map[string]any, error) {
	var content map[string]any
	err := Recode(o, &content)
	return content, err
}

// Recode copies a value into another form by way of JSON.
func Recode(from, into any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(text, into)
}

// JSON is for values that were read from JSON, or are made of strings and numbers, and so cannot fail.
func JSON[T any](value T) []byte {
	text, _ := json.Marshal(value)
	return text
}
