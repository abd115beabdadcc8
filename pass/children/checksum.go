package children

// This file rolls a workload when its inputs change. The checksum is a stored format, which docs/children.md
// describes: any change to its bytes would restart pods.

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/builtin"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/digest"
)

const checksumAnnotation = digest.Annotation

// An input is a ConfigMap or Secret of the set that a workload reads.
type input struct {
	child *child
	whole bool
	keys  []string

	from pass.Object // the copy of it that the checksum was made from
}

func (s *set) findInputs(c *child) error {
	template, err := templateOf(object{c.Desired, c.kind})
	if err != nil {
		return err
	}
	if template == nil || c.kind.GroupKind() == podKind {
		return invalid(field.NewPath("RollOnConfigChange"), errors.New("the child has no pod template"))
	}
	var inputs []input
	for _, u := range usesOf(&template.Spec) {
		if !u.content {
			continue
		}
		source := s.wanted.get(key{s.group(u.kind), c.key.namespace, u.name})
		if source == nil {
			continue
		}
		if source.Wave > c.Wave {
			return invalid(field.NewPath("RollOnConfigChange"), fmt.Errorf("it uses %s, which is in a later wave", source))
		}
		inputs = append(inputs, input{child: source, whole: len(u.keys) == 0, keys: u.keys})
	}
	slices.SortFunc(inputs, func(a, b input) int {
		return cmp.Or(strings.Compare(a.child.kind.Kind, b.child.kind.Kind), strings.Compare(a.child.key.name, b.child.key.name))
	})
	for _, in := range inputs {
		if last := len(c.inputs) - 1; last >= 0 && c.inputs[last].child == in.child {
			c.inputs[last].whole, c.inputs[last].keys = c.inputs[last].whole || in.whole, append(c.inputs[last].keys, in.keys...)
		} else {
			c.inputs = append(c.inputs, in)
		}
	}
	return nil
}

// addChecksum makes desired a copy with the checksum. That comes from the live inputs, which are what the pods
// get, and which alone have the values of Once.
func (c *child) addChecksum() error {
	missing := slices.ContainsFunc(c.inputs, func(in input) bool { return !in.child.live.exists() })
	if !missing && !slices.ContainsFunc(c.inputs, func(in input) bool { return in.from != in.child.live.Object }) {
		return nil
	}
	parts := make([]string, 0, 3*len(c.inputs))
	for _, in := range c.inputs {
		sum, err := in.sum()
		if err != nil {
			return err
		}
		parts = append(parts, in.child.kind.Kind, in.child.key.name, sum)
	}
	checksum := "1;" + digest.Of("", parts...)
	if missing && c.live.exists() { // new pods could not start, so the old ones stay
		if template, _ := templateOf(c.live); template != nil {
			checksum = cmp.Or(template.Annotations[checksumAnnotation], checksum)
		}
	}
	desired, err := c.withChecksum(checksum)
	if err != nil {
		return err
	}
	c.desired, c.compared = desired, false
	for i := range c.inputs {
		c.inputs[i].from = c.inputs[i].child.live.Object
	}
	return nil
}

// withChecksum returns Desired with the checksum, to read. Where it can, it copies only the way there.
func (c *child) withChecksum(checksum string) (pass.Object, error) {
	if typedTemplate(c.Desired) != nil {
		desired := shallow(c.Desired)
		desired.GetObjectKind().SetGroupVersionKind(c.kind.GroupVersionKind)
		desired.SetNamespace(c.key.namespace)
		template := typedTemplate(desired)
		template.Annotations = maps.Clone(template.Annotations)
		annotate(template, checksumAnnotation, checksum)
		return desired, nil
	}
	path := slices.Concat(templatePath(c.kind), []string{"metadata", "annotations", checksumAnnotation})
	if loose, ok := c.Desired.(*unstructured.Unstructured); ok {
		if content, ok := with(loose.Object, path, checksum); ok {
			return &unstructured.Unstructured{Object: content}, nil
		}
	}
	content, err := contentOf(c.Desired)
	if err != nil {
		return nil, err
	}
	content, ok := with(content, path, checksum)
	if !ok {
		return nil, errors.New("its pod template has no place for an annotation")
	}
	desired := c.blank()
	return desired, recode(content, desired)
}

// with returns content with a value set, and shares the rest. It is false if something else than a JSON object is in
// the way.
func with(content map[string]any, path []string, value any) (map[string]any, bool) {
	if len(path) > 1 {
		inner, ok := content[path[0]].(map[string]any)
		if !ok && content[path[0]] != nil {
			return nil, false
		}
		if value, ok = with(inner, path[1:], value); !ok {
			return nil, false
		}
	}
	copied := make(map[string]any, len(content)+1)
	maps.Copy(copied, content)
	copied[path[0]] = value
	return copied, true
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
	names := slices.Clone(in.keys)
	if in.whole {
		names = slices.AppendSeq(make([]string, 0, len(entries)), maps.Keys(entries))
	}
	slices.Sort(names)
	parts := make([]string, 0, 2*len(names))
	for _, name := range slices.Compact(names) {
		if value, ok := entries[name]; ok {
			parts = append(parts, name, value)
		}
	}
	// Whoever can read a Secret's UID can read its values. To all others the key makes them impossible to guess.
	secret := ""
	if live.kind.GroupKind() == secretKind {
		secret = string(live.GetUID())
	}
	return digest.Of(secret, parts...), nil
}

// entriesOf returns what a pod reads from a ConfigMap or a Secret, and nothing for another kind. It is read-only.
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
	if len(binary) == 0 {
		return text, nil
	}
	entries := make(map[string]string, len(binary)+len(text))
	for name, value := range binary {
		entries[name] = string(value)
	}
	maps.Copy(entries, text)
	return entries, nil
}
