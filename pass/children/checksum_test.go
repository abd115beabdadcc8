package children_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reconcilekit/reconcilekit/pass/children"
)

func rolling(password string, pieces ...string) set {
	return set{
		{Desired: deployment("web", mounting("c"), pods(
			"containers: [{name: app, image: a, env: [{name: P, valueFrom: {secretKeyRef: {name: s, key: password}}}]}]")), RollOnChange: true},
		{Desired: config("c", pieces...)},
		{Desired: secret("s", password), Once: []string{"data.password"}},
		{Desired: config("unused", pieces...)},
	}
}

func (s *server) checksum() string {
	return s.text("Deployment web", "spec", "template", "metadata", "annotations", "reconcilekit/checksum")
}

func TestAWorkloadRollsWithWhatItUses(t *testing.T) {
	inBothForms(t, func(t *testing.T, s *server) {
		s.writes(rolling("one"), "Create ConfigMap c", "Create Secret s", "Create ConfigMap unused", "Create Deployment web")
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
		s.run(rolling("two")...)
		assert.Equal(t, sum, s.checksum(), "nor does it once it is desired again, before it is written")
	})
}

func TestEqualSecretsHaveDifferentChecksums(t *testing.T) {
	a, b := newServer(t, true), newServer(t, true)
	b.version = 100
	a.run(rolling("one")...)
	b.run(rolling("one")...)
	assert.NotEqual(t, a.checksum(), b.checksum())
}

func TestChecksumsOfOtherWorkloads(t *testing.T) {
	for _, workload := range []*loose{
		widget(image("a"), mounting("c")),
		parse("batch/v1 CronJob j", "spec: {jobTemplate: {"+mounting("c")+"}}"),
	} {
		inBothForms(t, func(_ *testing.T, s *server) {
			s.run(children.Child{Desired: config("c")}, children.Child{Desired: workload, RollOnChange: true})
			s.writes(set{{Desired: config("c", "data: {b: x}")}, {Desired: workload, RollOnChange: true}}, "Patch ConfigMap c", "Patch "+nameOf(workload))
		})
	}
}

// The golden file has the objects that a release left in a cluster. Every later one must leave them alone, and
// know them as its own.
func TestStoredFormats(t *testing.T) {
	all := append(rolling("one"),
		children.Child{Desired: role()}, children.Child{Desired: config("lasting"), Outlive: true}, children.Child{Desired: widget()},
		children.Child{Desired: job(), Recreate: true}, children.Child{Desired: secret("sealed", "one")})
	inBothForms(t, func(t *testing.T, s *server) {
		require.NoError(t, json.Unmarshal(must(os.ReadFile("testdata/golden/set-v1.json")), &s.objects))
		s.request.Set, s.version = "a;b", 100
		s.quiet(all...)
		s.run()
		s.run()
		assert.Empty(t, s.objects)
	})
}

func TestAWorkloadDoesNotWaitForAnInputThatIsRefused(t *testing.T) {
	s := newServer(t, true)
	s.refuse = refusing(errForbidden, "Create Secret")
	requireNotReady(t, s.run(rolling("one")...), "Progressing", "Deployment web")
	s.refuse = nil
	s.writes(rolling("one"), "Create Secret s", "Patch Deployment web")
}

func TestAWorkloadWithoutInputsHasNoChecksum(t *testing.T) {
	s := newServer(t, true)
	s.run(children.Child{Desired: deployment("web", mounting("theirs")), RollOnChange: true})
	assert.Empty(t, s.checksum())
}
