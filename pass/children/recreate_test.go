package children_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
)

const labelled = "metadata: {labels: {a: b}}"

var recreation = []string{"TryCreate Job migrate", "Delete Job migrate", "Create Job migrate"}

func TestAnImmutableChangeIsReportedAndTheOthersGoThrough(t *testing.T) {
	statefulSet := func(service string) *loose {
		return parse("apps/v1 StatefulSet db", "spec: {serviceName: "+service+"}", image("a"), selecting)
	}
	tests := []struct {
		name          string
		before, after *loose
		recreate      bool
	}{
		{"without Recreate", job(), job(image("b")), false},
		{"a claim is never recreated", claim(), claim("spec: {storageClassName: slow}"), true},
		{"nor is a StatefulSet", statefulSet("a"), statefulSet("b"), true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			inBothForms(t, func(t *testing.T, s *world) {
				s.run(children.Child{Desired: tt.before, Recreate: tt.recreate})
				all := set{{Desired: merged(tt.after, labelled), Recreate: tt.recreate}}
				requireNotReady(t, s.writes(all, "Patch "+nameOf(tt.after)), pass.ReasonImmutable, "spec.")
				assert.Equal(t, "b", s.get(nameOf(tt.after)).GetLabels()["a"])
				assert.Len(t, s.quiet(all...).Problems, 1)
			})
		})
	}
}

func TestRecreateHappensOnce(t *testing.T) {
	inBothForms(t, func(_ *testing.T, s *world) {
		s.run(children.Child{Desired: job(), Recreate: true})
		s.freeze()
		all := set{{Desired: job(image("b")), Recreate: true}}
		s.writes(all, recreation...)
		s.writes(all)
		s.cache = nil
		s.quiet(all...)
		s.writes(set{{Desired: job(), Recreate: true}}, recreation...)
	})
}

func TestRecreateWaitsForTheOldObject(t *testing.T) {
	s := newWorld(t, true)
	s.run(of(job())...)
	s.edit("Job migrate", "metadata: {finalizers: [a.io/b]}")
	all := set{{Desired: job(image("b")), Recreate: true}}
	requireNotReady(t, s.writes(all, recreation[:2]...), children.ReasonRecreating, "Job migrate")
	assert.Positive(t, s.quiet(all...).RequeueAfter)
	s.remove("Job migrate")
	s.writes(all, "Create Job migrate")
}

func TestRecreateDeletesNothingThatItCannotReplace(t *testing.T) {
	all := set{{Desired: job(image("b")), Recreate: true, Wave: 1}}
	for name, prepare := range map[string]func(*world) set{
		"the new one is invalid":     func(s *world) set { s.refuse = refusing(errInvalid("spec", "bad"), "TryCreate"); return all },
		"the old one cannot be read": func(s *world) set { s.refuse = refusing(errForbidden, "Get"); return all },
		"its wave has not come":      func(*world) set { return append(of(deployment("web")), all...) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newWorld(t, true)
			s.run(of(job())...)
			assert.False(t, s.run(prepare(s)...).Children[0].Ready)
			assert.NotContains(t, s.calls, "Delete Job migrate")
		})
	}
}

func TestAChildFromBeforeIsMarkedAndThenRecreated(t *testing.T) {
	s := newWorld(t, true)
	s.put(job(controlled))
	s.writes(set{{Desired: job(image("b")), Recreate: true}}, append([]string{"Patch Job migrate"}, recreation...)...)
}

func TestARewrittenImmutableValueIsNoCauseToRecreate(t *testing.T) {
	for name, stopped := range map[string]bool{"in one pass": false, "stopped after the creation": true} {
		t.Run(name, func(t *testing.T) {
			s := newWorld(t, true)
			s.webhook = func(o *loose) { o.Object = merged(o, image("mirror")).Object }
			all := set{{Desired: job(), Recreate: true}}
			if stopped {
				s.refuse = refusing(errors.New("stopped"), "Patch")
				_, err := s.try(all...)
				require.Error(t, err)
				s.refuse = nil
				s.writes(all, "Patch Job migrate")
			} else {
				s.writes(all, "Create Job migrate", "Patch Job migrate")
			}
			s.quiet(all...)
			s.writes(set{{Desired: job(labelled), Recreate: true}}, "Patch Job migrate")
			s.writes(set{{Desired: job(image("b")), Recreate: true}}, append(recreation[:3:3], "Patch Job migrate")...)
		})
	}
}

func TestARuleThatOnlyTheServerKnows(t *testing.T) {
	changed := widget("spec: {size: 2, color: blue}")
	start := func(t *testing.T) *world {
		s := newWorld(t, false)
		s.run(of(widget())...)
		s.refuse = func(call pass.Call) error {
			if call.Verb == pass.Patch && strings.Contains(string(call.Patch), "blue") {
				return errInvalid("spec.color", "may not change")
			}
			return nil
		}
		return s
	}
	t.Run("the other changes go through", func(t *testing.T) {
		s := start(t)
		requireNotReady(t, s.writes(of(changed), "Patch Widget w", "TryCreate Widget w", "Patch Widget w"), pass.ReasonImmutable, "spec.color")
		assert.Equal(t, map[string]any{"size": int64(2), "color": "red"}, s.get("Widget w").Object["spec"])
		assert.Empty(t, s.writes(of(changed), "Patch Widget w", "TryCreate Widget w").Events)
	})
	t.Run("with Recreate it is made anew", func(t *testing.T) {
		start(t).writes(set{{Desired: changed, Recreate: true}}, "Patch Widget w", "TryCreate Widget w", "Delete Widget w", "Create Widget w")
	})
	t.Run("a child from before is marked and then made anew", func(t *testing.T) {
		s := start(t)
		s.edit("Widget w", "metadata: {annotations: null}")
		s.writes(set{{Desired: changed, Recreate: true}},
			"Patch Widget w", "TryCreate Widget w", "Patch Widget w", "Delete Widget w", "Create Widget w")
	})
	t.Run("a refusal that names no field lets only the mark through", func(t *testing.T) {
		s := start(t)
		s.edit("Widget w", "metadata: {annotations: null}")
		rule := s.refuse
		s.refuse = func(call pass.Call) error {
			if rule(call) != nil {
				return apierrors.NewBadRequest("the webhook says that a field is immutable")
			}
			return nil
		}
		requireNotReady(t, s.run(of(changed)...), pass.ReasonImmutable, "the webhook says")
		assert.Equal(t, widget().Object["spec"], s.get("Widget w").Object["spec"])
		assert.Contains(t, s.get("Widget w").GetAnnotations(), markKey)
	})
	t.Run("no part of an invalid object is written", func(t *testing.T) {
		s := start(t)
		s.refuse = refusing(errInvalid("spec.color", "unknown color"), "Patch", "TryCreate")
		requireNotReady(t, s.writes(of(changed), "Patch Widget w", "TryCreate Widget w"), pass.ReasonRefused, "unknown color")
	})
	t.Run("a missing permission is no cause to recreate", func(t *testing.T) {
		s := start(t)
		s.refuse = refusing(errForbidden, "Patch")
		s.writes(set{{Desired: changed, Recreate: true}}, "Patch Widget w")
	})
}

func TestAServiceIsRecreatedOnlyIfItsAddressesWillBeFree(t *testing.T) {
	service := func(class, port string) *loose {
		return parse("v1 Service s", "spec: {type: LoadBalancer, loadBalancerClass: "+class+", ports: [{port: 80, nodePort: "+port+"}]}")
	}
	for port, free := range map[string]bool{"30000": true, "30001": false} {
		s := newWorld(t, true)
		s.run(of(service("a", "30000"))...)
		s.refuse = func(call pass.Call) error {
			if call.Verb == pass.Create && s.objects()["Service s"] != nil {
				return errInvalid("spec.ports[0].nodePort", port+": provided port is already allocated")
			}
			return nil
		}
		s.run(children.Child{Desired: service("b", port), Recreate: true})
		assert.Equal(t, free, s.text("Service s", "spec", "loadBalancerClass") == "b", port)
	}
}

func TestARefusedDeletionIsReported(t *testing.T) {
	s := newWorld(t, true)
	s.run(of(job())...)
	s.refuse = refusing(errForbidden, "Delete")
	requireNotReady(t, s.run(children.Child{Desired: job(image("b")), Recreate: true}), pass.ReasonRefused, "Job migrate: the server refused to delete it")
}

func TestAnUpdatedChildIsNoLongerAsItWasMade(t *testing.T) {
	s := newWorld(t, true)
	suspended := func(node string) set {
		return set{{Desired: job("spec: {suspend: true}", pods("nodeSelector: {pool: "+node+"}")), Recreate: true}}
	}
	s.run(suspended("a")...)
	s.writes(suspended("b"), "Patch Job migrate")
	s.edit("Job migrate", "status: {startTime: '2026-01-01T00:00:00Z'}")
	s.writes(suspended("a"), recreation...)
}
