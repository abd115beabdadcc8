package children

// This file rolls a workload when its inputs change. The checksum is a stored format, which docs/formats.md describes:
// any change to its bytes would restart pods.

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/digest"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
)

// An input is a ConfigMap or a Secret that a child's content follows from.
type input struct {
	entry *observe.Entry
	child *child // nil if it is none

	keys, reloaded []string // no keys means all
	optional       bool     // pods start without it

	summed bool
	from   pass.Object // the copy of it that Desired was last made from
}

func findInputs(r *run, c *child) error {
	if !c.RollOnConfigChange {
		return nil
	}
	path, e := field.NewPath("RollOnConfigChange"), c.spec.Entry
	template, err := templateOf(e.Kind, c.Desired)
	switch {
	case err != nil:
		return err
	case template == nil, e.Kind.Name == object.Pod:
		return invalid(path, errors.New("the child has no pod template"))
	case slices.ContainsFunc(slices.Concat(c.Reloaded, c.External), func(config Config) bool { return config.name == "" }):
		return invalid(path, errors.New("each of Reloaded and External needs a name, from ConfigMap or Secret"))
	}
	uses := contentUses(&template.Spec)
	for _, config := range c.External {
		r.view.At(config.kind, e.Namespace, config.name)
		if len(config.keys) > 0 || !slices.ContainsFunc(uses, config.names) {
			optional := !slices.ContainsFunc(uses, func(u use) bool { return config.names(u) && !ptr.Deref(u.optional, false) })
			uses = append(slices.DeleteFunc(uses, config.names), use{config.kind.Name, config.name, config.keys, &optional})
		}
	}
	for _, u := range uses {
		addInput(r, c, u)
	}
	slices.SortFunc(c.inputs, func(a, b input) int {
		return cmp.Or(strings.Compare(a.entry.Kind.Kind, b.entry.Kind.Kind), strings.Compare(a.entry.Name, b.entry.Name))
	})
	for _, in := range c.inputs {
		if in.child == nil {
			continue
		}
		if in.child.spec.Keyed = in.entry.Kind.Name == object.Secret; in.child.Wave > c.Wave {
			return invalid(path, fmt.Errorf("it uses %s, which is in a later wave", in.entry))
		}
	}
	return nil
}

func (c Config) names(u use) bool { return c.kind.Name == u.kind && c.name == u.name }

// addInput adds what a use reads to a child's inputs, if it counts.
func addInput(r *run, c *child, u use) {
	in := input{entry: r.view.Find(observe.Key{Kind: u.kind, Namespace: c.spec.Entry.Namespace, Name: u.name}), keys: u.keys}
	if source := childAt(r, in.entry); source != nil && !source.Disabled {
		in.child = source
	} else if in.optional = ptr.Deref(u.optional, false); !slices.ContainsFunc(c.External, func(config Config) bool { return config.names(u) }) {
		return
	}
	for _, config := range c.Reloaded {
		if config.names(u) && len(config.keys) == 0 {
			return
		} else if config.names(u) {
			in.reloaded = append(in.reloaded, config.keys...)
		}
	}
	i := slices.IndexFunc(c.inputs, func(known input) bool { return known.entry == in.entry })
	switch {
	case i < 0:
		c.inputs = append(c.inputs, in)
		return
	case len(c.inputs[i].keys) == 0 || len(in.keys) == 0:
		c.inputs[i].keys = nil
	default:
		c.inputs[i].keys = slices.Concat(c.inputs[i].keys, in.keys)
	}
	c.inputs[i].optional = c.inputs[i].optional && in.optional
}

// isCurrent reports whether the child's spec has been made from its inputs as they are now.
func isCurrent(c *child) bool {
	return !slices.ContainsFunc(c.inputs, func(in input) bool { return !in.summed || in.from != in.entry.Object })
}

func setDesired(c *child, desired pass.Object) {
	c.spec.Desired = desired
	for i := range c.inputs {
		c.inputs[i].summed, c.inputs[i].from = true, c.inputs[i].entry.Object
	}
}

// addChecksum gives the child's spec a copy of Desired with the checksum. That comes from the live inputs, which are what
// the pods get, and which alone have the values of Once.
func addChecksum(c *child) error {
	e := c.spec.Entry
	missing := slices.ContainsFunc(c.inputs, func(in input) bool { return !in.entry.Exists() && !in.optional })
	if !missing && isCurrent(c) {
		return nil
	}
	parts := make([]string, 0, 3*len(c.inputs))
	for _, in := range c.inputs {
		sum, err := in.sum()
		if err != nil {
			return fmt.Errorf("%s cannot be read: %w", in.entry, err)
		}
		parts = append(parts, in.entry.Kind.Kind, in.entry.Name, sum)
	}
	checksum := "1;" + digest.Of("", parts...)
	if missing && e.Exists() { // new pods could not start, so the old ones stay
		if template, _ := templateOf(e.Kind, e.Object); template != nil {
			checksum = cmp.Or(template.Annotations[digest.Annotation], checksum)
		}
	}
	desired, err := withChecksum(c, checksum)
	if err == nil {
		setDesired(c, desired)
	}
	return err
}

// withChecksum returns Desired with the checksum, to read. Where it can, it copies only the way there.
func withChecksum(c *child, checksum string) (pass.Object, error) {
	e := c.spec.Entry
	if typedTemplate(c.Desired) != nil {
		shallow := reflect.New(reflect.TypeOf(c.Desired).Elem())
		shallow.Elem().Set(reflect.ValueOf(c.Desired).Elem())
		desired := shallow.Interface().(pass.Object)
		desired.GetObjectKind().SetGroupVersionKind(e.Kind.GroupVersionKind)
		desired.SetNamespace(e.Namespace)
		template := typedTemplate(desired)
		template.Annotations = maps.Clone(template.Annotations)
		object.Annotate(template, digest.Annotation, checksum)
		return desired, nil
	}
	path := slices.Concat(object.TemplatePath(e.Kind), []string{"metadata", "annotations", digest.Annotation})
	if loose, ok := c.Desired.(*unstructured.Unstructured); ok {
		if content, ok := with(loose.Object, path, checksum); ok {
			return &unstructured.Unstructured{Object: content}, nil
		}
	}
	content, err := observe.Content(c.Desired)
	if err != nil {
		return nil, err
	}
	content, ok := with(content, path, checksum)
	if !ok {
		return nil, errors.New("its pod template has no place for an annotation")
	}
	desired := e.Blank()
	return desired, observe.Recode(content, desired)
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
	if !in.entry.Exists() {
		return "", nil
	}
	entries, err := object.Entries(in.entry.Kind, in.entry.Object)
	if err != nil {
		return "", err
	}
	names := slices.Clone(in.keys)
	if len(names) == 0 {
		names = slices.AppendSeq(make([]string, 0, len(entries)), maps.Keys(entries))
	}
	slices.Sort(names)
	parts := make([]string, 0, 2*len(names))
	for _, name := range slices.Compact(names) {
		if value, ok := entries[name]; ok && !slices.Contains(in.reloaded, name) {
			parts = append(parts, name, value)
		}
	}
	// Whoever can read a Secret's key can read its values. To all others the key makes them impossible to guess.
	key := ""
	if in.entry.Kind.Name == object.Secret {
		key = object.DigestKey(in.entry.Object)
	}
	return digest.Of(key, parts...), nil
}
