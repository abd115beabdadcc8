package children_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
)

func TestARewrittenAnnotationOfASecretStillTakesANewValue(t *testing.T) {
	inBothForms(t, func(t *testing.T, s *world) {
		annotated := func(value string) *loose { return merged(secret("s", "x"), "metadata: {annotations: {a: "+value+"}}") }
		s.webhook = func(o *loose) { o.Object = merged(o, "metadata: {annotations: {a: theirs}}").Object }
		s.run(of(annotated("one"))...)
		s.quiet(of(annotated("one"))...)
		s.webhook = nil
		s.writes(of(annotated("two")), "Patch Secret s")
		assert.Equal(t, "two", s.get("Secret s").GetAnnotations()["a"])
	})
}

// pinning is a webhook that pins a tag to the digest that it has at that moment.
func pinning(digest string) func(*loose) {
	return func(o *loose) {
		o.Object = decode([]byte(strings.ReplaceAll(string(must(o.MarshalJSON())), `"tag"`, `"`+digest+`"`))).Object
	}
}

func TestARewrittenTemplateIsSentOnlyWithAChangeOfIt(t *testing.T) {
	pod := func(pieces ...string) *loose {
		return merged(parse("v1 Pod p", "spec: {containers: [{name: app, image: tag}]}"), pieces...)
	}
	for _, tt := range []struct {
		name          string
		before, after *loose
		want          string
	}{
		{"a label restarts nothing", deployment("web", image("tag")), deployment("web", image("tag"), labelled), "pinned-1"},
		{"nor do replicas", deployment("web", image("tag")), deployment("web", image("tag"), "spec: {replicas: 2}"), "pinned-1"},
		{"in a custom workload", widget(image("tag")), widget(image("tag"), "spec: {size: 2}"), "pinned-1"},
		{"in a pod", pod(), pod(labelled), "pinned-1"},
		{"pods that roll anyway get all that is desired", deployment("web", image("tag")), deployment("web", image("tag"), mounting("c")), "pinned-2"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			inBothForms(t, func(t *testing.T, s *world) {
				s.webhook = pinning("pinned-1")
				s.run(of(tt.before)...)
				s.webhook = pinning("pinned-2")
				s.run(of(tt.after)...)
				assert.Contains(t, fmt.Sprint(s.get(nameOf(tt.after)).Object["spec"]), tt.want)
				s.quiet(of(tt.after)...)
			})
		})
	}
}

func TestAValueThatIsRewrittenAtCreationAndThenFixedIsNoCauseToRecreate(t *testing.T) {
	for name, recreate := range map[string]bool{"it is not deleted": true, "nor reported": false} {
		t.Run(name, func(t *testing.T) {
			s := newWorld(t, false)
			s.webhook = func(o *loose) { o.Object = merged(o, "spec: {color: crimson}").Object }
			s.run(children.Child{Desired: widget(), Recreate: recreate})
			s.webhook, s.refuse = nil, refusingColor("red")
			all := set{{Desired: widget("spec: {size: 2}"), Recreate: recreate}}
			assert.Empty(t, s.writes(all, "Patch Widget w", "Patch Widget w").Problems)
			assert.Equal(t, map[string]any{"size": int64(2), "color": "crimson"}, s.get("Widget w").Object["spec"])
			s.quiet(all...)
		})
	}
}

func refusingColor(color string) func(pass.Call) error {
	return func(call pass.Call) error {
		if call.Verb == pass.Patch && strings.Contains(string(call.Patch), `"color":"`+color+`"`) {
			return errInvalid("spec.color", "may not change")
		}
		return nil
	}
}

func TestARewriteBesideARefusedChangeIsNoted(t *testing.T) {
	s := newWorld(t, false)
	s.run(of(widget())...)
	s.webhook, s.refuse = func(o *loose) { o.Object = merged(o, "spec: {size: 9}").Object }, refusingColor("blue")
	changed := of(widget("spec: {size: 2, color: blue}"))
	s.run(changed...)
	result := s.run(changed...)
	requireNotReady(t, result, pass.ReasonImmutable, "spec.color")
	assert.Empty(t, result.Events)
}

func TestAnEditJustBeforeTheNoteIsNoRewrite(t *testing.T) {
	s := newWorld(t, false)
	s.webhook = func(o *loose) { o.Object = merged(o, "spec: {size: 9}").Object }
	s.refuse = func(call pass.Call) error {
		if call.Verb == pass.Patch {
			s.edit("Widget w", "spec: {color: theirs}")
			s.refuse = nil
		}
		return nil
	}
	s.run(of(widget())...)
	assert.Equal(t, "red", s.text("Widget w", "spec", "color"))
	s.quiet(of(widget())...)
}

func TestAPatchOfTheRecordAloneIsNoEvent(t *testing.T) {
	for name, webhook := range map[string]string{"as a rule": "", "also beside a value of Once that is dropped": "spec: {color: null}"} {
		t.Run(name, func(t *testing.T) {
			s, once := newWorld(t, false), []string{"spec.color"}
			s.rewrite(webhook)
			s.run(children.Child{Desired: widget(labelled), Once: once})
			s.edit("Widget w", "metadata: {labels: null}")
			unlabelled := set{{Desired: widget(), Once: once}}
			assert.Empty(t, s.writes(unlabelled, "Patch Widget w").Events)
			s.edit("Widget w", labelled)
			s.quiet(unlabelled...)
		})
	}
}

func TestADroppedValueIsSentAgainEveryTenMinutesAndRestartsNothing(t *testing.T) {
	for _, tt := range []struct {
		name string
		path []string
	}{
		{"beside the pod template", []string{"spec", "color"}},
		{"in it", []string{"spec", "template", "spec", "hostname"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s, all := newWorld(t, false), of(widget(image("tag"), pods("hostname: a")))
			dropping := func(digest string) func(*loose) {
				return func(o *loose) {
					pinning(digest)(o)
					unstructured.RemoveNestedField(o.Object, tt.path...)
				}
			}
			wait := func(d time.Duration) { s.request.Now = s.request.Now.Add(d) }
			s.webhook = dropping("pinned-1")
			s.run(all...)
			s.webhook = dropping("pinned-2")
			wait(10 * time.Minute)
			s.writes(all, "Patch Widget w")
			wait(9 * time.Minute)
			assert.Len(t, s.quiet(all...).Problems, 1)
			assert.EqualValues(t, 1, s.get("Widget w").GetGeneration())

			s.webhook = pinning("pinned-2")
			wait(time.Minute)
			assert.Empty(t, s.writes(all, "Patch Widget w").Problems)
			assert.Equal(t, widget(image("pinned-1"), pods("hostname: a")).Object["spec"], s.get("Widget w").Object["spec"])
			s.quiet(all...)
		})
	}
}

func TestAnImmutableValueThatIsRewrittenAtCreationIsNoProblem(t *testing.T) {
	s := newWorld(t, true)
	s.rewrite(image("mirror"))
	s.run(of(job())...)
	assert.Empty(t, s.quiet(of(job())...).Problems)
}

func TestAListItemThatIsRewrittenAtCreationAndThenFixedIsNoCauseToRecreate(t *testing.T) {
	for _, tt := range []struct{ name, before, after string }{
		{"the change is beside the list", "size: 1, parts: [{name: a, color: %s}]", "size: 2, parts: [{name: a, color: %s}]"},
		{"it is in the same item", "parts: [{name: a, color: %s, size: 1}]", "parts: [{name: a, color: %s, size: 2}]"},
		{"it is another item", "parts: [{name: a, color: %s}]", "parts: [{name: a, color: %s}, {name: b}]"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s, colored := newWorld(t, false), func(spec, color string) *loose { return widget("spec: {" + fmt.Sprintf(spec, color) + "}") }
			s.webhook = func(o *loose) { o.Object["spec"] = colored(tt.before, "navy").Object["spec"] }
			s.run(of(colored(tt.before, "blue"))...)
			s.webhook, s.refuse = nil, refusingColor("blue")
			all := set{{Desired: colored(tt.after, "blue"), Recreate: true}}
			s.writes(all, "Patch Widget w", "Patch Widget w")
			assert.Equal(t, colored(tt.after, "navy").Object["spec"], s.get("Widget w").Object["spec"])
			s.quiet(all...)
		})
	}
}

func TestASecretWhoseDataIsDroppedIsSentAgainOnlyWithOtherValues(t *testing.T) {
	s := newWorld(t, false)
	s.rewrite("data: null")
	s.run(of(secret("s", "one"))...)
	s.quiet(of(parse("v1 Secret s", "stringData: {password: one}"))...)
	s.webhook = nil
	s.writes(of(secret("s", "two")), "Patch Secret s")
}

func TestANoteForAnObjectThatHasBeenReplacedIsNoProblem(t *testing.T) {
	s := newWorld(t, true)
	s.rewrite("data: {a: theirs}")
	s.refuse = refusing(errInvalid("metadata.uid", "field is immutable"), "Patch")
	requireNotReady(t, s.run(of(config("c"))...), pass.ReasonStale, "ConfigMap c")
}

func TestARewrittenSecretInAListStillTakesANewValue(t *testing.T) {
	holding := func(value string) string {
		return "spec: {resources: [{kind: Secret, stringData: {a: " + value + "}}]}"
	}
	s, once := newWorld(t, false), []string{"spec.color"}
	s.rewrite(holding("sealed"))
	s.run(children.Child{Desired: widget(holding("one")), Once: once})
	s.quiet(children.Child{Desired: widget(holding("one"), "spec: {color: blue}"), Once: once})
	s.webhook = nil
	s.writes(set{{Desired: widget(holding("two")), Once: once}}, "Patch Widget w")
}

func TestRewrittenBinaryDataStaysNotedWhenSomebodySealsTheConfigMap(t *testing.T) {
	s, all := newWorld(t, true), of(config("c", "binaryData: {b: YQ==}"))
	s.rewrite("binaryData: {b: Yg==}")
	s.run(all...)
	s.edit("ConfigMap c", "immutable: true")
	assert.Empty(t, s.quiet(all...).Problems)
}
