package children_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
)

func rolling(password string, pieces ...string) set {
	return set{
		{Desired: deployment("web", mounting("c"), pods(
			"containers: [{name: app, image: a, env: [{name: P, valueFrom: {secretKeyRef: {name: s, key: password}}}]}]")), RollOnConfigChange: true},
		{Desired: config("c", pieces...)},
		{Desired: secret("s", password), Once: []string{"data.password"}},
		{Desired: config("unused", pieces...)},
	}
}

func (s *world) checksum() string {
	return s.text("Deployment web", "spec", "template", "metadata", "annotations", "reconcilekit/checksum")
}

func TestAWorkloadRollsWithWhatItUses(t *testing.T) {
	inBothForms(t, func(t *testing.T, s *world) {
		s.writes(rolling("one"), "Create ConfigMap c", "Create Secret s", "Patch Secret s", "Create ConfigMap unused", "Create Deployment web")
		s.quiet(rolling("two")...)
		s.edit("Secret s", "data: {other: eA==}", labelled)
		s.edit("ConfigMap unused", "data: {b: x}")
		s.quiet(rolling("two")...)
		s.edit("Secret s", "data: {password: eA==}")
		s.writes(rolling("two"), "Patch Deployment web")

		s.freeze()
		changed := rolling("two", "data: {a: two}")
		s.writes(changed, "Patch ConfigMap c", "Patch ConfigMap unused", "Patch Deployment web")
		sum := s.checksum()
		s.cache["Deployment web"] = s.get("Deployment web")
		s.run(changed...)
		assert.Equal(t, sum, s.checksum(), "the cache's old config does not roll it back")
		s.writes(rolling("two"), "Patch ConfigMap c", "Patch Deployment web") // once it is desired again, it is written first
	})
}

func TestEqualSecretsHaveDifferentChecksums(t *testing.T) {
	s := newWorld(t, true)
	s.run(rolling("one")...)
	first := s.checksum()
	s.remove("Secret s")
	s.run(rolling("one")...)
	assert.NotEqual(t, first, s.checksum())
}

func TestChecksumsOfOtherWorkloads(t *testing.T) {
	for _, workload := range []*loose{
		widget(image("a"), mounting("c")),
		parse("batch/v1 CronJob j", "spec: {jobTemplate: {"+mounting("c")+"}}"),
	} {
		inBothForms(t, func(_ *testing.T, s *world) {
			s.run(children.Child{Desired: config("c")}, children.Child{Desired: workload, RollOnConfigChange: true})
			s.writes(set{{Desired: config("c", "data: {b: x}")}, {Desired: workload, RollOnConfigChange: true}}, "Patch ConfigMap c", "Patch "+nameOf(workload))
		})
	}
}

// The golden file has the objects that a release left in a cluster. Every later one must leave them alone, and
// know them as its own.
func TestStoredFormats(t *testing.T) {
	all := append(rolling("one"),
		children.Child{Desired: role()}, children.Child{Desired: config("lasting"), Outlive: true}, children.Child{Desired: widget()},
		children.Child{Desired: job(), Recreate: true}, children.Child{Desired: secret("sealed", "one")})
	inBothForms(t, func(t *testing.T, s *world) {
		var golden state
		require.NoError(t, json.Unmarshal(must(os.ReadFile("testdata/golden/set-v1.json")), &golden))
		var objects []pass.Object
		for _, o := range golden {
			objects = append(objects, o)
		}
		s = newWorld(t, s.typed, objects...)
		s.request.Set = "a;b"
		before := s.objects()
		s.writes(all, "Patch Secret s", "Patch Secret sealed", "Patch Widget w")
		for name, o := range s.objects() {
			assert.Equal(t, before[name].Object["spec"], o.Object["spec"], "only notes are added to %s", name)
			assert.Equal(t, before[name].Object["data"], o.Object["data"], "only notes are added to %s", name)
		}
		s.quiet(all...)
		s.request.MayPruneData = func(pass.Object) bool { return true }
		s.run()
		s.run()
		assert.Empty(t, s.objects())
	})
}

func TestAWorkloadDoesNotWaitForAnInputThatIsRefused(t *testing.T) {
	s := newWorld(t, true)
	s.refuse = refusing(errForbidden, "Create Secret")
	requireNotReady(t, s.run(rolling("one")...), "Progressing", "Deployment web")
	s.refuse = nil
	s.writes(rolling("one"), "Create Secret s", "Patch Secret s", "Patch Deployment web")
}

func TestAWorkloadWithoutInputsHasNoChecksum(t *testing.T) {
	for name, use := range map[string]string{
		"it reads what is not the set's":    mounting("theirs"),
		"no container sees its pull secret": pods("imagePullSecrets: [{name: s}]"),
	} {
		s := newWorld(t, true)
		s.run(children.Child{Desired: secret("s", "x")}, children.Child{Desired: deployment("web", use), RollOnConfigChange: true})
		assert.Empty(t, s.checksum(), name)
	}
}

func TestEveryFormOfAWorkloadGetsTheSameChecksum(t *testing.T) {
	template := pods("containers: [{name: app, image: a}], volumes: [{name: v, configMap: {name: c}}]")
	annotated := "spec: {template: {metadata: {annotations: {a: b}}}}"
	byHand := parse("apps/v1 Deployment w", template, selecting)
	byHand.Object["spec"].(map[string]any)["template"].(map[string]any)["metadata"] = map[string]any{
		"annotations": map[string]string{"a": "b"}, "labels": map[string]string{"app": "a"},
	}
	workloads := map[string]*loose{
		"a CronJob has it deeper":     parse("batch/v1 CronJob w", "spec: {jobTemplate: {"+template+"}}", "spec: {jobTemplate: {"+annotated+"}}"),
		"a Job":                       parse("batch/v1 Job w", template, annotated, pods("restartPolicy: Never")),
		"a template behind a pointer": parse("v1 ReplicationController w", template, annotated),
	}
	for _, kind := range []string{"apps/v1 DaemonSet", "apps/v1 Deployment", "apps/v1 ReplicaSet", "apps/v1 StatefulSet"} {
		workloads[kind] = parse(kind+" w", template, annotated, selecting)
	}
	reference := newWorld(t, false)
	reference.request.Children = set{{Desired: config("c")}, {Desired: byHand, RollOnConfigChange: true}}
	must(children.Run(reference.request, reference.send))
	want := reference.text("Deployment w", "spec", "template", "metadata", "annotations", "reconcilekit/checksum")
	require.NotEmpty(t, want, "also with a map of strings in the way")
	require.Equal(t, "b", reference.text("Deployment w", "spec", "template", "metadata", "annotations", "a"))
	for name, workload := range workloads {
		t.Run(name, func(t *testing.T) {
			inBothForms(t, func(t *testing.T, s *world) {
				s.run(children.Child{Desired: config("c")}, children.Child{Desired: workload, RollOnConfigChange: true})
				assert.Contains(t, string(must(s.get(nameOf(workload)).MarshalJSON())), `{"a":"b","reconcilekit/checksum":"`+want+`"}`)
			})
		})
	}
}

func TestHowAnInputIsNamedDoesNotChangeTheChecksum(t *testing.T) {
	checksum := func(items ...string) string {
		var volumes []string
		for i, item := range items {
			volumes = append(volumes, fmt.Sprintf("{name: v%d, configMap: {name: c, items: [%s]}}", i, item))
		}
		s := newWorld(t, true)
		s.run(children.Child{Desired: config("c", "data: {b: two}")},
			children.Child{Desired: deployment("web", pods("volumes: ["+strings.Join(volumes, ", ")+"]")), RollOnConfigChange: true})
		return s.checksum()
	}
	const a, b, whole = "{key: a, path: a}", "{key: b, path: b}", ""
	for name, items := range map[string][]string{
		"key by key, in any order": {b, a},
		"a key twice":              {a, b, a},
		"a key and then the whole": {a, whole},
		"the whole and then a key": {whole, a},
		"with a key that it lacks": {a, b, "{key: z, path: z}"},
	} {
		assert.Equal(t, checksum(whole), checksum(items...), name)
	}
	assert.NotEqual(t, checksum(whole), checksum(a))
}

func TestPodsAreNotRolledOntoAnInputThatIsMissing(t *testing.T) {
	inBothForms(t, func(_ *testing.T, s *world) {
		s.run(rolling("one")...)
		s.remove("ConfigMap c")
		s.refuse = refusing(errForbidden, "Create")
		s.writes(rolling("one"), "Create ConfigMap c")
		s.refuse = nil
		s.writes(rolling("one"), "Create ConfigMap c")
		s.remove("ConfigMap c")
		s.writes(rolling("one", "data: {a: two}"), "Create ConfigMap c", "Patch ConfigMap unused", "Patch Deployment web")
	})
}

func TestAWorkloadWaitsForAWriteToItsInputSoThatItRollsOnce(t *testing.T) {
	s := newWorld(t, true)
	release := func(version string) set {
		return set{{Desired: config("c", "data: {a: "+version+"}")}, {Desired: deployment("web", mounting("c"), image(version)), RollOnConfigChange: true}}
	}
	s.run(release("one")...)
	s.refuse = refusing(assert.AnError, "Patch ConfigMap")
	result, err := s.try(release("two")...)
	require.ErrorIs(t, err, assert.AnError)
	assert.Equal(t, "it waits for ConfigMap c", result.Children[1].Message)
	s.refuse = nil
	s.writes(release("two"), "Patch ConfigMap c", "Patch Deployment web")
	assert.EqualValues(t, 2, s.get("Deployment web").GetGeneration())
}

func TestAWorkloadWithNoPlaceForTheChecksumIsNotWritten(t *testing.T) {
	s := newWorld(t, false)
	_, err := s.try(children.Child{Desired: parse("apps/v1 Deployment web", "spec: text"), RollOnConfigChange: true, External: []children.Config{children.Secret("s")}})
	require.ErrorIs(t, err, pass.ErrInvalid)
	assert.Empty(t, s.calls)
}

func TestAConfigTellsWhatItNames(t *testing.T) {
	for want, config := range map[string]children.Config{"Secret/s": children.Secret("s", "key"), "ConfigMap/c": children.ConfigMap("c"), "/": {}} {
		assert.Equal(t, want, config.Kind()+"/"+config.Name())
	}
}

func TestAWorkloadIsNotWrittenOnAnInputThatCannotBeConfirmed(t *testing.T) {
	s := newWorld(t, true, config("theirs", inNamespace))
	s.refuse = refusing(errForbidden, "Get ConfigMap")
	result := s.run(children.Child{Desired: deployment("web"), RollOnConfigChange: true, External: []children.Config{children.ConfigMap("theirs")}})
	requireNotReady(t, result, pass.ReasonRefused, "ConfigMap theirs")
	assert.Equal(t, []string{"Get ConfigMap theirs"}, s.calls, "what else the write rests on need not be read")
}
