package operator_test

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

// release is the last commit at which the operator wired the passes itself.
const release = "a6f5d4e"

// buildRelease returns the folder of that commit's operator, with its binary in it.
func buildRelease(t *testing.T) string {
	archive, err := exec.Command("git", "-C", "../../..", "archive", release).Output()
	if err != nil {
		t.Skip("this checkout lacks the history, as a shallow clone does")
	}
	root := t.TempDir()
	dir, unpack := filepath.Join(root, "examples/operator"), exec.Command("tar", "-x", "-C", root)
	unpack.Stdin = bytes.NewReader(archive)
	for _, command := range []*exec.Cmd{unpack, exec.Command("go", "build", "-C", dir, "-o", "operator", ".")} {
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	return dir
}

// preview runs the one-shot command, and requires that it writes nothing and takes no Lease.
func (d *database) preview() string {
	before, dryRuns := d.proxy.counts(), 0
	d.proxy.inject(func(r *http.Request) fault {
		if r.URL.Query().Has("dryRun") {
			dryRuns++
		}
		return fault{}
	})
	command := exec.CommandContext(d.t.Context(), binary, "--kubeconfig", filepath.Join(d.dir, "kubeconfig"), "--namespace", d.namespace, "--preview")
	var log bytes.Buffer
	command.Stderr = &log
	output, err := command.Output()
	require.NoError(d.t, err, "%s", &log)
	d.proxy.inject(nil)
	require.Len(d.t, d.proxy.counts().writes[len(before.writes):], dryRuns)
	require.Equal(d.t, before.leases, d.proxy.counts().leases)
	return string(output)
}

func TestAnUpgradeRestartsNothing(t *testing.T) {
	t.Parallel()
	old := buildRelease(t)
	d := newOperator(t, install(t, cluster.Shared(t)), "").newDatabase()
	text, err := os.ReadFile(filepath.Join(old, "config/rbac/role.yaml"))
	require.NoError(t, err)
	oldRole := &rbacv1.ClusterRole{}
	require.NoError(t, yaml.Unmarshal(text, oldRole))
	grant := func(rules []rbacv1.PolicyRule) {
		d.role.Rules = rules
		require.NoError(t, d.Client.Update(t.Context(), d.role))
	}
	newRules := d.role.Rules
	grant(oldRole.Rules)
	d.binary = filepath.Join(old, "operator")
	d.start(0)
	d.await("Ready")
	d.edit(`{"resources": {"requests": {"cpu": "200m"}}}`) // so that there is a record, and a history
	d.await("Ready")
	d.stop()
	uids, password, set := d.pods("200m"), d.password(), &appsv1.StatefulSet{}
	require.True(t, d.has("shop", set))
	before := set.DeepCopy()

	grant(newRules)
	preview := d.preview()
	require.True(t, strings.HasPrefix(preview, d.namespace+"/shop\n"), preview)
	require.NotRegexp(t, "Restart|Resize|Recreate|Prune|Create|Problem", preview)

	d.binary = binary
	d.start(0)
	d.edit(`{"metrics": false}`) // Ready for this generation is the new operator's
	d.await("Ready")
	require.Equal(t, []string{"reconcilekit/database"}, d.Finalizers)
	require.Equal(t, uids, d.pods("200m"))
	require.Equal(t, password, d.password())
	require.True(t, d.has("shop", set))
	require.Equal(t, before.UID, set.UID)
	require.Equal(t, before.Spec, set.Spec)

	t.Log("the preview names the pods that a change would restart")
	d.stop()
	d.edit(`{"image": "` + cluster.Image("2") + `"}`)
	lines := slices.DeleteFunc(strings.Split(d.preview(), "\n"), func(line string) bool { return !strings.Contains(line, "Restart  Pod shop-") })
	require.Len(t, lines, 3)
	require.Equal(t, uids, d.pods("200m"))
}
