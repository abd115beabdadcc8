package children

// This file gives a Secret or a ConfigMap the keys that follow from stored values.

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
)

// findSources gives a child an input for each of its derived keys, in their order.
func findSources(r *run, c *child) error {
	e := c.spec.Entry
	for i, d := range c.Derived {
		path := field.NewPath("Derived").Index(i)
		switch {
		case e.Kind.Name != object.Secret && e.Kind.Name != object.ConfigMap:
			return invalid(path, errors.New("only a Secret or a ConfigMap has keys"))
		case d.Key == "", d.Value == nil, d.From.name == "":
			return field.Required(path, "it needs Key, From and Value")
		}
		source := childAt(r, r.view.Find(observe.Key{Kind: d.From.kind.Name, Namespace: e.Namespace, Name: d.From.name}))
		switch {
		case source == nil, source.Disabled, source.Wave > c.Wave:
			return invalid(path.Child("From"), fmt.Errorf("%s %s is no child of the same or a lower wave", d.From.kind.Kind, d.From.name))
		case source != c && len(source.Derived) > 0 && source.Wave == c.Wave && source.index > c.index:
			return invalid(path.Child("From"), fmt.Errorf("%s has derived keys too, and so has to be listed first", source.spec.Entry))
		}
		c.inputs = append(c.inputs, input{entry: source.spec.Entry, child: source})
	}
	return nil
}

// derive gives the child's spec a copy of Desired with the derived keys. missing names a value that is not there yet.
func derive(c *child) (missing string, err error) {
	if len(c.inputs) < len(c.Derived) || isCurrent(c) {
		return "", nil
	}
	values := map[string]string{}
	for i, d := range c.Derived {
		stored, err := storedValues(c, c.inputs[i].child)
		if err != nil {
			return "", fmt.Errorf("%s cannot be read: %w", c.inputs[i].entry, err)
		}
		lacks := slices.IndexFunc(d.From.keys, func(key string) bool { _, has := stored[key]; return !has })
		switch {
		case stored == nil:
			return c.inputs[i].entry.String(), nil
		case lacks >= 0:
			return "the key " + d.From.keys[lacks] + " of " + c.inputs[i].entry.String(), nil
		}
		values[d.Key] = d.Value(stored)
	}
	desired, err := withValues(c, values)
	if err == nil {
		setDesired(c, desired)
	}
	return "", err
}

// storedValues returns those of a source, or nil if it is missing. A child that derives from itself is written in one
// piece, so there they are the values that it will have.
func storedValues(c, source *child) (map[string]string, error) {
	e := source.spec.Entry
	o := e.Object
	if source == c {
		plain := c.spec
		plain.Desired = c.Desired
		var err error
		if o, err = object.Future(&plain); err != nil {
			return nil, err
		}
	} else if !e.Readable() || !object.IsOurs(&source.spec) {
		return nil, nil
	}
	entries, err := object.Entries(e.Kind, o)
	stored := map[string]string{}
	maps.Copy(stored, entries)
	return stored, err
}

func withValues(c *child, values map[string]string) (pass.Object, error) {
	if c.spec.Entry.Kind.Name == object.ConfigMap {
		configMap, err := observe.Convert[corev1.ConfigMap](c.Desired)
		if configMap = configMap.DeepCopy(); configMap.Data == nil {
			configMap.Data = map[string]string{}
		}
		maps.Copy(configMap.Data, values)
		return configMap, err
	}
	secret, err := observe.Convert[corev1.Secret](c.Desired)
	if err != nil {
		return nil, errors.New("its data is not in base64")
	}
	if secret = secret.DeepCopy(); secret.StringData == nil {
		secret.StringData = map[string]string{}
	}
	maps.Copy(secret.StringData, values)
	return secret, nil
}
