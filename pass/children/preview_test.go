package children_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
)

func (s *world) preview(all ...children.Child) (pass.Preview, error) {
	r, check := s.requestFor(all)
	defer check()
	result, err := children.Preview(r, s.send)
	for _, call := range s.calls {
		assert.Regexp(s.t, "^(Get|TryCreate) ", call)
	}
	return result, err
}

func TestWhatAPreviewSays(t *testing.T) {
	const newImage, unwanted = ": spec.template.spec.containers[name=app].image", ": the owner no longer wants it"
	const paused, onDelete = "spec: {paused: true}", "spec: {updateStrategy: {type: OnDelete}}"
	const reselected = "spec: {selector: {matchLabels: {app: b}}, template: {metadata: {labels: {app: b}}}}"
	replicaSet := parse("apps/v1 ReplicaSet r", selecting, image("a"))
	external := set{{Desired: deployment("web", mounting("theirs")), RollOnConfigChange: true, External: []children.Config{children.ConfigMap("theirs")}}}
	for _, tt := range []struct {
		name          string
		before, after set
		change        func(*world)
		want          string
	}{
		{"a workload stands for the pods that Live lacks", of(deployment("web")), of(deployment("web", image("b"))), nil,
			"Change   Deployment web" + newImage + "\nRestart  Deployment web: the pod template of Deployment web changes"},
		{"a paused one restarts nothing", of(deployment("web", paused)), of(deployment("web", paused, image("b"))), nil, "Change   Deployment web" + newImage},
		{"unless it is made anew", of(deployment("web", paused)), set{{Desired: deployment("web", paused, reselected), Recreate: true}}, nil,
			"Recreate Deployment web: spec.selector.matchLabels.app, spec.template.metadata.labels.app\nRestart  Deployment web: the pod template of Deployment web changes"},
		{"a set under OnDelete restarts nothing", of(statefulSet(onDelete)), of(statefulSet(onDelete, image("b"))), nil, "Change   StatefulSet db" + newImage},
		{"nor does a ReplicaSet", of(replicaSet), of(merged(replicaSet, image("b"))), nil, "Change   ReplicaSet r" + newImage},
		{"a Service has no pods to restart", of(service("s")), set{{Desired: service("s", "spec: {clusterIP: None}"), Recreate: true}}, nil, "Recreate Service s: spec.clusterIP"},
		{"a custom workload may restart its pods", of(widget(image("a"))), of(widget(image("b"))), nil,
			"Change   Widget w: spec.template.spec.containers[0].image\nRestart  Widget w: the pod template of Widget w changes (uncertain: that is up to its controller)"},
		{"a config goes after the workload that used it", of(config("c"), deployment("web", mounting("c"))), nil, nil,
			"Prune    Deployment web" + unwanted + "\nPrune    ConfigMap c" + unwanted},
		{"an owner that is being deleted gets nothing, and loses what has no reference", of(config("c"), role()), of(config("new"), role()), (*world).deleteOwner,
			"Prune    ClusterRole reader: the owner is being deleted"},
		{"an object is taken over", nil, set{{Desired: config("c"), Adopt: true}}, func(s *world) { s.put(config("c", inNamespace)) }, "Change   ConfigMap c: it is taken over"},
		{"one from before this library is only marked", nil, of(config("c")), func(s *world) { s.put(config("c", controlled)) },
			"Change   ConfigMap c: only the operator's own notes on it"},
		{"somebody else's is left alone", nil, of(config("c", labelled)), func(s *world) { s.put(config("c", inNamespace)) },
			"Problem  ConfigMap c: it exists, and was not made for this owner. Delete it, or give it the owner as its controller"},
		{"the owner is older than the child", nil, of(config("c", labelled)), func(s *world) {
			s.put(config("c", controlled, marked("1;2;owned;App.example.com/ns/shop;owner-1;op;;ConfigMap/ns/c")))
		}, "Problem  ConfigMap c: it was written for a later generation of the owner"},
		{"a webhook has rewritten it before", nil, of(widget("spec: {size: 2}")), func(s *world) { s.rewrite("spec: {color: crimson}"); s.run(of(widget())...) },
			"Change   Widget w: spec.size (uncertain: admission rewrites spec.color)"},
		{"what refuses a creation may be gone by then", nil, of(config("c")), func(s *world) { s.refuse = refusing(errForbidden, "TryCreate") },
			"Create   ConfigMap c (uncertain: admission: in a dry run the server refused to create it: " + errForbidden.Error() + ")"},
		{"no restart is made up from an input that cannot be read", nil, external, func(s *world) {
			s.put(config("theirs", inNamespace))
			s.run(external...)
			s.cacheAsMetadata("ConfigMap theirs")
			s.refuse = refusing(errForbidden, "Get ConfigMap")
		}, "Problem  ConfigMap theirs: the server refused to read it: " + errForbidden.Error()},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, true)
			if s.run(tt.before...); tt.change != nil {
				tt.change(s)
			}
			got, err := s.preview(tt.after...)
			require.NoError(t, err)
			assert.Equal(t, tt.want, got.String())
		})
	}
}

func TestADryRunThatFailsIsAnErrorOfThePreview(t *testing.T) {
	s := newWorld(t, true)
	s.refuse = refusing(assert.AnError, "TryCreate")
	got, err := s.preview(of(config("c"))...)
	require.ErrorIs(t, err, assert.AnError)
	assert.Equal(t, "Create   ConfigMap c", got.String())
}
