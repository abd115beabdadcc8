package children_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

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

// The webhook pins a tag to the digest that it has at that moment.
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
				pinning := func(digest string) func(*loose) {
					return func(o *loose) {
						o.Object = decode([]byte(strings.ReplaceAll(string(must(o.MarshalJSON())), `"tag"`, `"`+digest+`"`))).Object
					}
				}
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
