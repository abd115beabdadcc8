package revision

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/canon"
	"github.com/reconcilekit/reconcilekit/internal/equal"
	"github.com/reconcilekit/reconcilekit/internal/poddefaults"
)

// template is a caller's value, in the forms that comparing and storing it take.
type template struct {
	value any          // a pointer to it; read-only
	typ   reflect.Type // what value points to

	// These are worked out when they are first needed, which in a settled history is never.
	text      []byte // its JSON
	defaulted any    // a copy with defaults
	meaning   []byte // the canonical bytes of that
}

func newTemplate(v any) (*template, error) {
	value := reflect.ValueOf(v)
	if value.Kind() == reflect.Pointer {
		value = value.Elem()
	}
	switch {
	case !value.IsValid():
		return nil, errors.New("is nil")
	case value.Kind() == reflect.Pointer:
		return nil, errors.New("is a pointer to a pointer")
	}
	// A shallow copy, so that methods with a pointer receiver are found whichever way the value was passed.
	pointer := reflect.New(value.Type())
	pointer.Elem().Set(value)
	return &template{value: pointer.Interface(), typ: value.Type()}, nil
}

func (t *template) blank() any { return reflect.New(t.typ).Interface() }

// encode returns the template's JSON.
func (t *template) encode() ([]byte, error) {
	if t.text != nil {
		return t.text, nil
	}
	// This finds the cycles that encoding/json does not.
	if _, err := canon.Tree(t.value); err != nil {
		return nil, err
	}
	text, err := json.Marshal(t.value)
	switch {
	case err != nil:
		return nil, err
	case string(text) == "null":
		return nil, errors.New("is nil")
	case len(text) > maxSize:
		return nil, fmt.Errorf("is %d bytes of JSON, and the limit is %d", len(text), maxSize)
	}
	t.text = text
	return text, nil
}

// reread returns a private copy of the template that has been through JSON. Comparing that, and not the caller's
// value, keeps what JSON drops (a fraction of a second, a hidden field) from making a new revision on each pass.
func (t *template) reread() (any, error) {
	text, err := t.encode()
	if err != nil {
		return nil, err
	}
	copied := t.blank()
	if err := unmarshal(text, copied); err != nil {
		return nil, fmt.Errorf("cannot be read back from its JSON: %w", err)
	}
	return copied, nil
}

// heldBy reports whether a revision means the same as the template, and whether it can be read at all.
// An error is the template's.
func (t *template) heldBy(revision *appsv1.ControllerRevision) (held, readable bool, err error) {
	stored := t.blank()
	if read(revision, stored) != nil {
		return false, false, nil
	}
	// Package equal is quick, but takes every empty list or map for nil.
	quick := !canon.KeepsEmpty(t.typ)
	if quick && equal.Values(&t.value, &stored) {
		return true, true, nil
	}
	if t.defaulted == nil {
		copied, err := t.reread()
		if err != nil {
			return false, true, err
		}
		t.defaulted = withDefaults(copied)
	}
	if stored = withDefaults(stored); quick && equal.Values(&t.defaulted, &stored) {
		return true, true, nil
	}
	// The slow way also knows what untyped content may leave out.
	if t.meaning == nil {
		if t.meaning, err = canon.Bytes(t.defaulted); err != nil {
			return false, true, err
		}
	}
	meaning, err := canon.Bytes(stored)
	return bytes.Equal(meaning, t.meaning), err == nil, nil
}

// store returns the data of a revision for the template, and the bytes that its name is a hash of. Those have
// no defaults, so that a new row in the table of defaults changes no name.
func (t *template) store() (data, canonical []byte, err error) {
	copied, err := t.reread()
	if err != nil {
		return nil, nil, err
	}
	if canonical, err = canon.Bytes(copied); err != nil {
		return nil, nil, err
	}
	if data, err = wrap(t.text, t.typ); err != nil {
		return nil, nil, err
	}
	revision := &appsv1.ControllerRevision{}
	revision.Data.Raw = data
	held, _, err := t.heldBy(revision)
	if err == nil && !held {
		err = errors.New("would not survive being stored: the API server keeps numbers as int64 or float64")
	}
	return data, canonical, err
}

// withDefaults fills in the defaults of a private copy, and returns it.
func withDefaults(copied any) any {
	switch template := copied.(type) {
	case *corev1.PodTemplateSpec:
		withDefaults(&template.Spec)
	case *corev1.PodSpec:
		poddefaults.Apply(template)
		poddefaults.ApplyHostPorts(template)
	case interface{ Default() }:
		template.Default()
	}
	return copied
}
