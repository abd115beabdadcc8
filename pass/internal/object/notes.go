package object

// This file makes and recognises the digests of rewritten values.

import (
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconcilekit/reconcilekit/internal/fieldpath"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/digest"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// notes name the differences from desired that the server itself has put into one copy of an object.
type notes struct {
	spec          *Spec
	desired, live pass.Object
	key           string
	digests       []string // sorted
}

func notesOf(s *Spec, desired, live pass.Object) notes {
	digests := storedNotes(live)
	slices.Sort(digests)
	return notes{s, desired, live, DigestKey(live), digests}
}

func storedNotes(o pass.Object) []string {
	list, ok := strings.CutPrefix(o.GetAnnotations()[rewritesAnnotation], rewritesPrefix)
	if !ok || storedOrigin(o) != "" {
		return nil
	}
	return strings.Split(list, ",")
}

// has reports whether the server is known to undo the change.
func (n notes) has(change specdiff.Change) bool {
	if len(n.spec.Rewritten) > 0 && slices.Contains(n.spec.Rewritten, digestOf("", change, true)) {
		return true
	}
	if len(n.digests) == 0 {
		return false
	}
	change = n.reveal(change)
	return n.lists(digestOf(n.key, change, true)) || n.lists(digestOf(n.key, change, false))
}

func (n notes) lists(digest string) bool {
	_, found := slices.BinarySearch(n.digests, digest)
	return found
}

// digestsOf returns the digests to store for changes. With unsteady, those that are not noted yet get another value at
// every write, and so are noted for any live value.
func (n notes) digestsOf(lost specdiff.Diff, unsteady bool) (digests []string) {
	for _, change := range lost {
		change = n.reveal(change)
		exact, anyLive := digestOf(n.key, change, true), digestOf(n.key, change, false)
		if !n.lists(exact) && (unsteady || n.lists(anyLive)) {
			exact = anyLive
		}
		digests = append(digests, exact)
	}
	return digests
}

func digestOf(key string, change specdiff.Change, withLive bool) string {
	parts := []string{string(change.Path), change.Desired, change.Live}
	if !withLive {
		parts = parts[:2]
	}
	return digest.Of(key, parts...)[:11]
}

// reveal puts into a change the values that specdiff hides.
func (n notes) reveal(change specdiff.Change) specdiff.Change {
	if fills(n.spec, change) {
		change.Desired = "" // it may be another on every pass
	}
	change.Desired, change.Live = n.shown(change.Desired, n.desired, change.Path), n.shown(change.Live, n.live, change.Path)
	return change
}

// shown stands in for a value that specdiff hides: by the entry of a ConfigMap or Secret, or else by all the object's
// content. That would miss an annotation and include the values of Once, so there it is the part at the path.
func (n notes) shown(value string, o pass.Object, path specdiff.Path) string {
	if !strings.Contains(value, "(hidden)") {
		return value
	}
	entries, _ := Entries(n.spec.Entry.Kind, o) // none if they cannot be read
	for name, entry := range entries {
		if strings.HasSuffix(string(path), "data."+name) || strings.HasSuffix(string(path), `ata["`+name+`"]`) {
			return entry
		}
	}
	content, _ := observe.Content(o) // specdiff has read it
	if strings.HasPrefix(string(path), "metadata.") || len(n.spec.Once) > 0 && path != "data" {
		part, _, _ := unstructured.NestedFieldNoCopy(content, fieldsTo(path)...)
		return string(observe.JSON(part))
	}
	if len(entries) > 0 {
		return string(observe.JSON(entries))
	}
	for _, name := range []string{"metadata", "status", "apiVersion", "kind"} {
		delete(content, name)
	}
	return string(observe.JSON(content))
}

// fieldsTo returns the fields that lead to a path, up to the first list.
func fieldsTo(path specdiff.Path) (names []string) {
	steps, _ := fieldpath.Parse(string(path)) // specdiff has made it
	for _, step := range steps {
		if step.Kind != fieldpath.Named {
			break
		}
		names = append(names, step.Name)
	}
	return names
}

// Entries returns what a pod reads from a ConfigMap or a Secret, and nothing for another kind. It is read-only.
func Entries(kind *observe.Kind, o pass.Object) (map[string]string, error) {
	var binary map[string][]byte
	var text map[string]string
	switch kind.Name {
	case ConfigMap:
		configMap, err := observe.Convert[corev1.ConfigMap](o)
		if err != nil {
			return nil, err
		}
		binary, text = configMap.BinaryData, configMap.Data
	case Secret:
		secret, err := observe.Convert[corev1.Secret](o)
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
