package children_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

func TestFillingOneValueHarmsNoOther(t *testing.T) {
	for _, tt := range []struct {
		name          string
		before, after string
		options       []specdiff.Option
		want          map[string]any
	}{
		{"Exact removes none that is no longer generated", "data: {a: YQ==}", "data: {b: Yg==}",
			[]specdiff.Option{specdiff.Exact()}, map[string]any{"a": "YQ==", "b": "Yg=="}},
		{"nor does Previous", "data: {a: YQ==}", "data: {b: Yg==}",
			[]specdiff.Option{specdiff.Previous(parse("v1 Secret s", "data: {a: YQ==}"))}, map[string]any{"a": "YQ==", "b": "Yg=="}},
		{"a dropped key goes before the Secret is sealed", "data: {old: YQ==}", "immutable: true, data: {b: Yg==}",
			nil, map[string]any{"b": "Yg=="}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			inBothForms(t, func(t *testing.T, s *world) {
				child := func(content string) children.Child {
					return children.Child{Desired: parse("v1 Secret s", content), Once: []string{"data.a", "data.b"}, Options: tt.options}
				}
				s.run(child(tt.before))
				s.writes(set{child(tt.after)}, "Patch Secret s")
				assert.Equal(t, tt.want, s.get("Secret s").Object["data"])
				requireReady(t, s.quiet(child(tt.after)))
			})
		})
	}
}

func TestAFilledValueReplacesItsAlternative(t *testing.T) {
	s := newWorld(t, false)
	env := func(source string) string {
		return pods("containers: [{name: app, image: a, env: [{name: P, " + source + "}]}]")
	}
	s.put(deployment("web", controlled, env("valueFrom: {secretKeyRef: {name: s, key: k}}")))
	c := children.Child{Desired: deployment("web", env("value: x")), Once: []string{"spec.template.spec.containers[*].env[name=P].value"}}
	s.run(c)
	assert.Contains(t, fmt.Sprint(s.get("Deployment web").Object["spec"]), "env:[map[name:P value:x]]")
	s.quiet(c)
}

func TestOnceSettlesBesideAWebhook(t *testing.T) {
	setting := func(piece string) func(*loose) { return func(o *loose) { o.Object = merged(o, piece).Object } }
	dropping := func(path ...string) func(*loose) {
		return func(o *loose) { unstructured.RemoveNestedField(o.Object, path...) }
	}
	for _, tt := range []struct {
		name, head, content, once string
		webhook                   func(*loose)
		dropped                   bool
	}{
		{"a Secret's annotation is rewritten", "v1 Secret s", "metadata: {annotations: {a: b}}, stringData: {p: v%d}", "data.p",
			setting("metadata: {annotations: {a: z}}"), false},
		{"binary data is rewritten", "v1 ConfigMap c", "binaryData: {b: YQ==}, data: {p: v%d}", "data.p", setting("binaryData: {b: Yg==}"), false},
		{"the value is dropped", "example.com/v1 Widget w", inNamespace + ", spec: {size: 1, p: v%d}", "spec.p", dropping("spec", "p"), true},
		{"so is what holds it", "example.com/v1 Widget w", inNamespace + ", spec: {size: 1, auth: {user: u, p: v%d}}", "spec.auth.p", dropping("spec", "auth"), true},
		{"a Secret's key is dropped", "v1 Secret s", "stringData: {user: u, p: v%d}", "data.p", dropping("data", "p"), true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			inBothForms(t, func(t *testing.T, s *world) {
				generated := func(n int) children.Child {
					return children.Child{Desired: parse(tt.head, fmt.Sprintf(tt.content, n)), Once: []string{tt.once}}
				}
				s.webhook = tt.webhook
				s.run(generated(1))
				s.run(generated(2))
				require.Equal(t, tt.dropped, len(s.quiet(generated(3)).Problems) > 0)

				s.webhook = nil
				s.edit(nameOf(generated(0).Desired), "metadata: {annotations: {reconcilekit/rewritten: null}}")
				s.writes(set{generated(4)}, "Patch "+nameOf(generated(0).Desired))
				assert.Empty(t, s.quiet(generated(5)).Problems)
			})
		})
	}
}

func TestOnceUnderExactKeepsAKeyThatDesiredLacks(t *testing.T) {
	for _, tt := range []struct{ name, once string }{
		{"where the server stores it", "data.*"},
		{"where it was written", "stringData.*"},
		{"the whole map", "stringData"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			inBothForms(t, func(t *testing.T, s *world) {
				generated := func(entries string) children.Child {
					return children.Child{Desired: parse("v1 Secret s", "stringData: "+entries), Once: []string{tt.once}, Options: []specdiff.Option{specdiff.Exact()}}
				}
				s.run(generated("{a: one, b: one}"))
				s.run(generated("{a: two}"))
				s.quiet(generated("{a: three}"))
				assert.Equal(t, "b25l b25l", s.text("Secret s", "data", "a")+" "+s.text("Secret s", "data", "b"))
			})
		})
	}
}
