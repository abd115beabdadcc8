package children

// This file rolls a workload when its inputs change. The checksum is a stored format, which docs/children.md
// describes: any change to its bytes would restart pods.

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/builtin"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/digest"
)

const checksumAnnotation = "reconcilekit/checksum"

// An input is a ConfigMap or Secret of the set that a workload reads.
type input struct {
	child *child
	whole bool
	keys  sets.Set[string]
}

func (s *set) findInputs(c *child) error {
	template, err := templateOf(object{c.Desired, c.kind})
	if err != nil {
		return err
	}
	if template == nil || c.kind.GroupKind() == podKind {
		return invalid(field.NewPath("RollOnChange"), errors.New("the child has no pod template"))
	}
	inputs := map[*child]input{}
	for _, u := range usesOf(&template.Spec) {
		source := s.wanted[key{s.group(u.kind), c.key.namespace, u.name}]
		if source == nil || !u.content {
			continue
		}
		if source.Wave > c.Wave {
			return invalid(field.NewPath("RollOnChange"), fmt.Errorf("it uses %s, which is in a later wave", source))
		}
		in, seen := inputs[source]
		if !seen {
			in = input{child: source, keys: sets.New[string]()}
		}
		in.whole = in.whole || len(u.keys) == 0
		in.keys.Insert(u.keys...)
		inputs[source] = in
	}
	c.inputs = slices.SortedFunc(maps.Values(inputs), func(a, b input) int { return strings.Compare(a.child.key.String(), b.child.key.String()) })
	return nil
}

// addChecksum makes desired a copy with the checksum. That comes from the live inputs, which are what the pods
// get, and which alone have the values of Once.
func (c *child) addChecksum() error {
	if len(c.inputs) == 0 {
		return nil
	}
	var parts []string
	for _, in := range c.inputs {
		sum, err := in.sum()
		if err != nil {
			return err
		}
		parts = append(parts, in.child.kind.Kind, in.child.key.name, sum)
	}
	content, err := contentOf(c.Desired)
	if err != nil {
		return err
	}
	path := slices.Concat(templatePath(c.kind), []string{"metadata"})
	metadata, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	if metadata == nil {
		unstructured.RemoveNestedField(content, path...)
	}
	if err := unstructured.SetNestedField(content, "1;"+digest.Of("", parts...), append(path, "annotations", checksumAnnotation)...); err != nil {
		return err
	}
	c.desired = c.blank()
	return recode(content, c.desired)
}

func (in input) sum() (string, error) {
	live := in.child.live
	if !live.exists() {
		return "", nil
	}
	entries, err := entriesOf(live.Object)
	if err != nil {
		return "", err
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if in.whole || in.keys.Has(name) {
			parts = append(parts, name, entries[name])
		}
	}
	// Whoever can read a Secret's UID can read its values. To all others the key makes them impossible to guess.
	secret := ""
	if live.kind.GroupKind() == secretKind {
		secret = string(live.GetUID())
	}
	return digest.Of(secret, parts...), nil
}

// entriesOf returns what a pod reads from a ConfigMap or a Secret, and nothing for another kind.
func entriesOf(o pass.Object) (map[string]string, error) {
	var binary map[string][]byte
	var text map[string]string
	switch builtin.KindOf(o) {
	case configMapKind:
		configMap, err := view[corev1.ConfigMap](o)
		if err != nil {
			return nil, err
		}
		binary, text = configMap.BinaryData, configMap.Data
	case secretKind:
		secret, err := view[corev1.Secret](o)
		if err != nil {
			return nil, errors.New("a Secret's data is not in base64")
		}
		binary, text = secret.Data, secret.StringData
	}
	entries := make(map[string]string, len(binary)+len(text))
	for name, value := range binary {
		entries[name] = string(value)
	}
	maps.Copy(entries, text)
	return entries, nil
}
