package children_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

const labelled = "metadata: {labels: {a: b}}"

var recreation = []string{"TryCreate Job migrate", "Delete Job migrate", "Create Job migrate"}

func TestAnImmutableChangeIsReportedAndTheOthersGoThrough(t *testing.T) {
	tests := []struct {
		name          string
		before, after *loose
		recreate      bool
	}{
		{"without Recreate", job(), job(image("b")), false},
		{"a claim is never recreated", claim(), claim("spec: {storageClassName: slow}"), true},
		{"nor is a StatefulSet", statefulSet(), statefulSet("spec: {serviceName: b}"), true},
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
	const try, anew = "TryCreate Service s", ", Delete Service s, Create Service s"
	const probe = " Service reconcilekit-probe-1b0ecf0b"
	balancer := func(class, address, port string) *loose {
		return service("s", "spec: {type: LoadBalancer, loadBalancerClass: "+class+", clusterIP: "+address+", ports: [{port: 80, nodePort: "+port+"}]}")
	}
	for _, tt := range []struct{ name, address, port, calls, refusal string }{
		{"it holds them itself", "10.96.0.1", "30001", try + anew, ""},
		{"a dry run finds the node port free", "10.96.0.1", "30003", try + anew, ""},
		{"or the node port taken", "10.96.0.1", "30002", try, "port is already allocated"},
		{"a probe finds the IP free, and gives it back", "10.96.0.3", "30001", try + ", Create" + probe + ", Delete" + probe + anew, ""},
		{"or the IP taken", "10.96.0.2", "30001", try + ", Create" + probe, "IP is already allocated"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			inBothForms(t, func(t *testing.T, s *world) {
				s.put(merged(balancer("a", "10.96.0.2", "30002"), "metadata: {namespace: ns, name: other}"))
				s.run(of(balancer("a", "10.96.0.1", "30001"))...)
				result := s.writes(set{{Desired: balancer("b", tt.address, tt.port), Recreate: true}}, tt.calls)
				assert.Len(t, s.objects(), 2)
				if tt.refusal != "" {
					requireNotReady(t, result, pass.ReasonRefused, tt.refusal)
				}
			})
		})
	}
}

func TestTheDryRunLeavesOutTheHealthCheckPortThatTheOldServiceHolds(t *testing.T) {
	s := newWorld(t, true)
	balancer := func(class string) set {
		return set{{Desired: service("s", "spec: {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30001, loadBalancerClass: "+class+"}"), Recreate: true}}
	}
	s.run(balancer("a")...)
	s.refuse = func(call pass.Call) error {
		if call.Verb == pass.TryCreate && call.Object.(*corev1.Service).Spec.HealthCheckNodePort != 0 {
			return errInvalid("spec.healthCheckNodePort", "provided port is already allocated")
		}
		return nil
	}
	s.writes(balancer("b"), "TryCreate Service s", "Delete Service s", "Create Service s")
	assert.EqualValues(t, 30001, s.form(s.get("Service s")).(*corev1.Service).Spec.HealthCheckNodePort)
}

func TestOnlyAServiceHasItsAddressProbed(t *testing.T) {
	s, fixed := newWorld(t, false), []specdiff.Option{specdiff.Immutable("spec.clusterIP")}
	s.run(children.Child{Desired: widget("spec: {clusterIP: 10.96.0.1}"), Options: fixed})
	s.writes(set{{Desired: widget("spec: {clusterIP: 10.96.0.2}"), Options: fixed, Recreate: true}}, "TryCreate Widget w", "Delete Widget w", "Create Widget w")
}

func TestWhichRefusalIsCauseToRecreate(t *testing.T) {
	const webhook = `admission webhook "a.io" denied the request: `
	for _, tt := range []struct {
		name      string
		refusal   error
		recreates bool
	}{
		{"a webhook that names a field and calls it immutable", errInvalid("spec.color", webhook+"it is immutable"), true},
		{"not one that only names the field", errInvalid("spec.color", webhook+"not during the freeze"), false},
		{"nor one that only says immutable", apierrors.NewBadRequest(webhook + "all is immutable during the freeze"), false},
		{"never a policy", errInvalid("spec.color", "ValidatingAdmissionPolicy 'freeze' denied request: it is immutable"), false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, false)
			s.run(of(widget())...)
			s.refuse = refusing(tt.refusal, "Patch")
			s.run(children.Child{Desired: widget("spec: {color: blue}"), Recreate: true})
			assert.Equal(t, tt.recreates, slices.Contains(s.calls, "Delete Widget w"))
		})
	}
}

func TestPodsAreNotReplacedForHalfOfAChange(t *testing.T) {
	claims := func(name string) string {
		return "spec: {volumeClaimTemplates: [{metadata: {name: " + name + "}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}"
	}
	for _, tt := range []struct {
		name     string
		before   *loose
		change   []string
		options  []specdiff.Option
		replaced bool
	}{
		{"labels that follow a new selector", deployment("web"),
			[]string{"spec: {selector: {matchLabels: {b: b}}, template: {metadata: {labels: {b: b}}}}"}, nil, false},
		{"a volume in place of a claim template", statefulSet(claims("v")), []string{claims("w"), mounting("c")}, nil, false},
		{"a volume that has nothing to do with the refused change goes through", statefulSet(claims("v")),
			[]string{claims("w"), mounting("c"), "spec: {serviceName: b}"}, []specdiff.Option{specdiff.Ignore("spec.volumeClaimTemplates")}, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s, name := newWorld(t, true), nameOf(tt.before)
			template := func() any { return s.get(name).Object["spec"].(map[string]any)["template"] }
			s.run(children.Child{Desired: tt.before, Options: tt.options})
			before, all := template(), set{{Desired: merged(tt.before, append(tt.change, labelled)...), Options: tt.options}}
			requireNotReady(t, s.writes(all, "Patch "+name), pass.ReasonImmutable, "spec.")
			assert.Equal(t, tt.replaced, !reflect.DeepEqual(before, template()))
			s.quiet(all...)
		})
	}
}

func TestARefusalInThePodTemplateHoldsBackAllOfIt(t *testing.T) {
	s := newWorld(t, false)
	s.run(of(widget(image("a"), pods("hostname: a")))...)
	s.refuse = func(call pass.Call) error {
		if strings.Contains(string(call.Patch), `"hostname":"b"`) {
			return errInvalid("spec.template.spec.hostname", "may not change")
		}
		return nil
	}
	requireNotReady(t, s.run(of(widget(image("b"), pods("hostname: b"), "spec: {size: 2}"))...), pass.ReasonImmutable, "hostname")
	assert.Equal(t, widget(image("a"), pods("hostname: a"), "spec: {size: 2}").Object["spec"], s.get("Widget w").Object["spec"])
}

func TestAnInvalidObjectIsOneProblem(t *testing.T) {
	s := newWorld(t, true)
	s.run(of(job())...)
	s.refuse = refusing(errInvalid("metadata.labels", "bad"), "Patch", "TryCreate")
	result := s.run(of(job(image("b"), labelled))...)
	requireNotReady(t, result, pass.ReasonRefused, "metadata.labels")
	assert.Len(t, result.Problems, 1)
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

func TestADeletionWhoseAnswerIsLostIsLookedInto(t *testing.T) {
	s := newWorld(t, true)
	s.run(of(config("c", "immutable: true"))...)
	s.refuse = func(call pass.Call) error {
		if call.Verb != pass.Delete {
			return nil
		}
		require.NoError(t, s.cluster.Send(call))
		return assert.AnError
	}
	result, err := s.try(children.Child{Desired: config("c", "immutable: true, data: {a: two}"), Recreate: true})
	require.ErrorIs(t, err, assert.AnError)
	assert.Equal(t, "two", s.text("ConfigMap c", "data", "a"))
	requireNotReady(t, result, pass.ReasonCallFailed, "a call to the API server has failed")
}

func TestBadInputThatShowsOnlyUnderWayIsTerminalUnlessARetryCanCureMore(t *testing.T) {
	for name, other := range map[string]error{"alone": nil, "beside a call that has failed": assert.AnError} {
		t.Run(name, func(t *testing.T) {
			s := newWorld(t, false)
			s.run(of(service("s"))...)
			s.refuse = refusing(other, "Create ConfigMap")
			result, err := s.try(children.Child{Desired: service("s", "spec: {clusterIP: None, ports: [{port: 8000000000}]}"), Recreate: true}, children.Child{Desired: config("c")})
			requireNotReady(t, result, pass.ReasonInvalidRequest, "Service s")
			require.ErrorContains(t, err, "Service s")
			assert.Equal(t, other == nil, errors.Is(err, pass.ErrInvalid))
			assert.NotContains(t, s.calls, "Delete Service s")
		})
	}
}
