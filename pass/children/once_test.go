package children_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconcilekit/reconcilekit/pass"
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

func TestACacheThatStripsValuesCostsNoPassword(t *testing.T) {
	for name, answer := range map[string]error{"the server has it": nil, "the server cannot be asked": errForbidden} {
		t.Run(name, func(t *testing.T) {
			s := newWorld(t, true)
			s.run(children.Child{Desired: secret("s", "one"), Once: []string{"data.password"}})
			s.freeze()
			delete(s.cache["Secret s"].Object, "data")
			s.refuse = refusing(answer, "Get")
			s.writes(set{{Desired: secret("s", "two"), Once: []string{"data.password"}}})
		})
	}
}

func TestAValueThatIsGeneratedAnewUnderPodsIsAWarning(t *testing.T) {
	for _, tt := range []struct {
		name, mounts string
		warns        bool
	}{{"a workload uses it", "s", true}, {"none does", "other", false}} {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, true)
			all := set{
				{Desired: secret("s", "one"), Once: []string{"data.password"}},
				{Desired: deployment("web", pods("volumes: [{name: v, secret: {secretName: "+tt.mounts+"}}]"))},
			}
			s.run(all...)
			s.edit("Secret s", "data: null")
			events := s.writes(all, "Patch Secret s").Events
			assert.Equal(t, tt.warns, events[len(events)-1].Reason == children.ReasonRegenerated)
		})
	}
}

func TestStringDataIsAFieldLikeAnyOtherOutsideASecret(t *testing.T) {
	s := newWorld(t, false)
	s.run(children.Child{Desired: widget("stringData: {p: one}"), Once: []string{"stringData.p"}})
	s.quiet(children.Child{Desired: widget("stringData: {p: two}"), Once: []string{"stringData.p"}})
}

// deriving returns a child with a key that follows from the password in a source.
func deriving(desired *loose, key string, from children.Config) children.Child {
	return children.Child{Desired: desired, Derived: []children.Derived{
		{Key: key, From: from, Value: func(stored map[string]string) string { return "db://" + stored["password"] }},
	}}
}

func TestAConfigMapGetsADerivedKey(t *testing.T) {
	for _, tt := range []struct {
		name    string
		desired *loose
		want    map[string]any
	}{
		{"beside its own", config("c"), map[string]any{"a": "one", "uri": "db://one"}},
		{"as its only one", config("c", "data: null"), map[string]any{"uri": "db://one"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			inBothForms(t, func(t *testing.T, s *world) {
				generated := func(password string) set {
					return set{deriving(tt.desired, "uri", children.Secret("s")), {Desired: secret("s", password), Once: []string{"data.password"}}}
				}
				requireReady(t, s.writes(generated("one"), "Create Secret s", "Create ConfigMap c"))
				assert.Equal(t, tt.want, s.get("ConfigMap c").Object["data"])
				s.quiet(generated("two")...)
			})
		})
	}
}

func TestNothingIsDerivedFromWhatIsNotThere(t *testing.T) {
	for _, tt := range []struct {
		name    string
		from    children.Config
		prepare func(*world)
		want    string
	}{
		{"the source is refused", children.Secret("s"), func(s *world) { s.refuse = refusing(errForbidden, "Create Secret") }, "it waits for Secret s"},
		{"its name is taken by somebody else's", children.Secret("s"), func(s *world) { s.put(merged(secret("s", "theirs"), inNamespace)) }, "it waits for Secret s"},
		{"a controller has yet to fill in the key", children.Secret("s", "password", "token"), func(*world) {}, "it waits for the key token of Secret s"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, true)
			tt.prepare(s)
			status := s.run(deriving(config("c"), "uri", tt.from), children.Child{Desired: secret("s", "one")}).Children[0]
			assert.Equal(t, pass.ReasonWaiting+": "+tt.want, status.Reason+": "+status.Message)
			assert.NotContains(t, s.objects(), "ConfigMap c")
		})
	}
}
