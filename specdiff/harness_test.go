package specdiff_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

type (
	object  = map[string]any
	options = []specdiff.Option
)

// A frame is the part of a row's objects that is not worth repeating. The row's YAML replaces the @.
type frame struct {
	yaml   string
	prefix string // of paths inside the frame
}

func kind(apiVersion, kind string) frame {
	return frame{yaml: "{apiVersion: " + apiVersion + ", kind: " + kind + ", @}"}
}

func (f frame) in(yaml, prefix string) frame {
	return frame{strings.Replace(f.yaml, "@", yaml, 1), f.prefix + prefix}
}

func (f frame) spec() frame { return f.in("spec: {@}", "spec.") }

var (
	deployment    = kind("apps/v1", "Deployment")
	podSpec       = deployment.spec().in("template: {spec: {@}}", "template.spec.")
	container     = podSpec.in("containers: [{name: app, @}]", "containers[name=app].")
	statefulSet   = kind("apps/v1", "StatefulSet").spec()
	pod           = kind("v1", "Pod").spec()
	service       = kind("v1", "Service").spec()
	configMap     = kind("v1", "ConfigMap")
	secret        = kind("v1", "Secret")
	clusterRole   = kind("rbac.authorization.k8s.io/v1", "ClusterRole")
	roleBinding   = kind("rbac.authorization.k8s.io/v1", "RoleBinding")
	networkPolicy = kind("networking.k8s.io/v1", "NetworkPolicy").spec()
	webhook       = kind("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration").in("webhooks: [{name: w, @}]", "webhooks[name=w].")
	odd           = kind("example.com/v1", "Odd").spec()
	custom        = kind("example.com/v1", "Widget").spec()
)

func (f frame) parse(t testing.TB, text string) object {
	t.Helper()
	converted, err := yaml.YAMLToJSONStrict([]byte(strings.Replace(f.yaml, "@", text, 1)))
	require.NoError(t, err)
	return decode[object](t, converted)
}

// stored returns the object as a server would hold it, with an identity.
func (f frame) stored(t testing.TB, text string) object {
	t.Helper()
	u := unstructured.Unstructured{Object: f.parse(t, text)}
	u.SetUID("1")
	u.SetResourceVersion("7")
	return u.Object
}

func decode[T any](t testing.TB, text []byte) (value T) {
	t.Helper()
	require.NoError(t, utiljson.Unmarshal(text, &value))
	return value
}

func encode[T any](t testing.TB, value T) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return text
}

type apiObject interface {
	runtime.Object
	metav1.Object
}

// A form is a way to hold an object.
type form string

const (
	typed   form = "typed"
	untyped form = "unstructured"
)

// of returns a copy of content in this form, or nil if it has none.
func (f form) of(t testing.TB, content object) apiObject {
	u := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(content)}
	if f == untyped {
		return u
	}
	goType := schema.GoType(u.GetAPIVersion(), u.GetKind())
	if u.GetKind() == "Odd" {
		goType = reflect.TypeFor[Odd]()
	}
	if goType == nil {
		return nil
	}
	result := reflect.New(goType).Interface().(apiObject)
	if json.Unmarshal(encode(t, content), result) != nil {
		return nil
	}
	return result
}

// A row is a case that has to come out the same in every mix of forms.
type row struct {
	name          string
	in            frame
	desired, live string
	earlier       *string // what we wrote before, under Track
	opts          options
	only          form     // of desired
	want          []string // the lines of the diff, without the frame's prefix
	merged        string   // what live becomes, if given
}

func was(text string) *string { return &text }

func runRows(t *testing.T, rows []row) {
	t.Helper()
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			ran := 0
			for _, desiredForm := range []form{typed, untyped} {
				for _, liveForm := range []form{typed, untyped} {
					desired, live := desiredForm.of(t, r.in.parse(t, r.desired)), liveForm.of(t, r.in.stored(t, r.live))
					if desired != nil && live != nil && (r.only == "" || r.only == desiredForm) {
						t.Run(string(desiredForm)+" on "+string(liveForm), func(t *testing.T) { r.check(t, desiredForm, liveForm, desired, live) })
						ran++
					}
				}
			}
			require.Positive(t, ran)
		})
	}
}

func (r row) check(t *testing.T, desiredForm, liveForm form, desired, live apiObject) {
	opts := r.opts
	if r.earlier != nil {
		opts = append(options{specdiff.Track("me")}, opts...)
		adopt(t, desiredForm.of(t, r.in.parse(t, *r.earlier)), live, "me", r.opts...)
	}
	diff := checkedMerge(t, desired, live, opts...)
	var lines []string
	for _, change := range diff {
		line := strings.TrimPrefix(change.String(), r.in.prefix)
		if change.Kind == specdiff.RecordOnly {
			line = "record"
		}
		lines = append(lines, line)
	}
	assert.Equal(t, r.want, lines)
	if r.merged != "" {
		assert.JSONEq(t, string(encode(t, liveForm.of(t, r.in.stored(t, r.merged)))), string(encode(t, withoutRecords(live))))
	}
}

// adopt puts on live the record that a write of earlier leaves, and changes nothing else.
func adopt(t testing.TB, earlier, live apiObject, owner string, opts ...specdiff.Option) {
	t.Helper()
	scratch := live.DeepCopyObject().(apiObject)
	_, err := specdiff.MergeInto(earlier, scratch, append(options{specdiff.Track(owner)}, opts...)...)
	require.NoError(t, err)
	annotations := live.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[recordKey(owner)] = scratch.GetAnnotations()[recordKey(owner)]
	live.SetAnnotations(annotations)
}

func recordKey(owner string) string { return "reconcilekit/track." + owner }

func withoutRecords(live apiObject) apiObject {
	live = live.DeepCopyObject().(apiObject)
	var annotations map[string]string
	for key, value := range live.GetAnnotations() {
		if !strings.HasPrefix(key, recordKey("")) {
			if annotations == nil {
				annotations = map[string]string{}
			}
			annotations[key] = value
		}
	}
	live.SetAnnotations(annotations)
	return live
}

// checkedMerge merges desired into live, and checks what has to hold of every merge.
func checkedMerge(t testing.TB, desired, live apiObject, opts ...specdiff.Option) specdiff.Diff {
	t.Helper()
	desiredBefore, liveBefore := desired.DeepCopyObject(), live.DeepCopyObject()
	matches, err := specdiff.Matches(desired, live, opts...)
	require.NoError(t, err)
	walked, err := walk(desired, live, opts...)
	require.NoError(t, err)
	require.Equal(t, len(walked) == 0, matches, "the fast path agrees with the walker: %v", walked)
	patch, err := specdiff.Patch(desired, live, opts...)
	require.NoError(t, err)
	require.True(t, reflect.DeepEqual(liveBefore, live), "only MergeInto changes live")

	diff, err := specdiff.MergeInto(desired, live, opts...)
	require.NoError(t, err)
	require.Equal(t, walked, diff)
	whole := liveBefore.DeepCopyObject()
	_, err = specdiff.MergeInto(desired, whole, append(options{specdiff.WalkOnly()}, opts...)...)
	require.NoError(t, err)
	require.Equal(t, string(encode(t, whole)), string(encode(t, live)), "the shortcuts merge as the walker does")
	require.True(t, reflect.DeepEqual(desiredBefore, desired), "desired is unchanged")
	if matches {
		require.Nil(t, patch)
		require.True(t, reflect.DeepEqual(liveBefore, live), "a matching object is untouched")
		return diff
	}
	patched, err := jsonpatch.MergePatch(encode(t, liveBefore), patch)
	require.NoError(t, err)
	require.Equal(t, withoutNulls(decode[object](t, encode(t, live))), withoutNulls(decode[object](t, patched)), "the patch does what the merge does")
	again, err := walk(desired, live, opts...)
	require.NoError(t, err)
	require.Empty(t, again, "the merged object matches, after\n%v", diff)
	return diff
}

// withoutNulls drops what a merge patch cannot tell from absence.
func withoutNulls(value any) any {
	switch v := value.(type) {
	case object:
		for key, child := range v {
			if v[key] = withoutNulls(child); child == nil {
				delete(v, key)
			}
		}
	case []any:
		for i := range v {
			v[i] = withoutNulls(v[i])
		}
	}
	return value
}

// walk is Compare by the definition alone.
func walk(desired, live any, opts ...specdiff.Option) (specdiff.Diff, error) {
	return specdiff.Compare(desired, live, append(options{specdiff.WalkOnly()}, opts...)...)
}

func mustJSON(value any) []byte {
	text, _ := json.Marshal(value) // it was decoded from JSON
	return text
}
