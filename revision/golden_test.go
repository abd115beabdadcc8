package revision_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/revision"
)

const databasePod = `
metadata: {labels: {app: db}, annotations: {note: "a < b"}}
spec:
  containers:
  - name: db
    image: postgres:17
    ports: [{containerPort: 5432}]
    env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
    readinessProbe: {tcpSocket: {port: 5432}}
    resources: {limits: {cpu: 500m, memory: 1.5Gi}}
    securityContext: {runAsUser: 0}
  volumes: [{name: scratch, emptyDir: {}}]
`

func readRevision(t testing.TB, name string) appsv1.ControllerRevision {
	t.Helper()
	text, err := os.ReadFile("testdata/golden/" + name + ".json")
	require.NoError(t, err)
	var r appsv1.ControllerRevision
	require.NoError(t, json.Unmarshal(text, &r))
	return r
}

// A golden file is never changed: revisions like it are in users' clusters.
func TestGolden(t *testing.T) {
	text, err := os.ReadFile("../internal/poddefaults/testdata/bare.yaml")
	require.NoError(t, err)
	var everything corev1.PodTemplateSpec
	require.NoError(t, yaml.UnmarshalStrict(text, &everything.Spec))
	for file, template := range map[string]any{
		"v1-pod":          podTemplate(t, databasePod),
		"v1-every-struct": everything,
		"v1-own-type": machine{
			Image: "é", Disk: resource.MustParse("0.1Ti"), Config: &runtime.RawExtension{Raw: []byte(`{"z":1.50,"a":[null]}`)},
		},
	} {
		t.Run(file, func(t *testing.T) {
			created := mustSync(t, historyOf(template)).Steps[0].Revision
			if _, err := os.Stat("testdata/golden/" + file + ".json"); errors.Is(err, fs.ErrNotExist) {
				text, _ := json.Marshal(created)
				t.Fatalf("the golden file is missing, and would be:\n%s", text)
			}
			golden := readRevision(t, file)
			require.Equal(t, golden.ObjectMeta, created.ObjectMeta)
			require.Equal(t, string(golden.Data.Raw), string(created.Data.Raw))
			require.Empty(t, mustSync(t, historyOf(template, golden)).Steps)
		})
	}
}

func TestGoldenNames(t *testing.T) {
	h := historyOf("a")
	var names []string
	for range 3 {
		names = append(names, mustSync(t, h).Update)
		h.Revisions = append(h.Revisions, stored(names[len(names)-1], 1, foreign))
	}
	long := stored(string(bytes.Repeat([]byte("long."), 20))+"db", 1)
	text, err := os.ReadFile("testdata/golden/v1-names.json")
	require.NoError(t, err)
	var golden []string
	require.NoError(t, json.Unmarshal(text, &golden))
	require.Equal(t, golden, append(names, revision.ID(&long)), "three attempts, and a shortened name")
}

func TestSpellingDoesNotChangeTheName(t *testing.T) {
	name := func(text string) string { return mustSync(t, historyOf(podTemplate(t, text))).Update }
	require.Equal(t,
		name(`{spec: {overhead: {cpu: 1, memory: 1Gi}}}`),
		name(`{metadata: {labels: {}, creationTimestamp: null}, spec: {volumes: [], overhead: {memory: 1073741824, cpu: 1000m}}}`))
	require.NotEqual(t, name(`{}`), name(`{spec: {dnsPolicy: ClusterFirst}}`), "defaults play no part in a name")
}

// Kubernetes 1.34.3 wrote these two for databasePod.
func TestRevisionsOfBuiltInControllers(t *testing.T) {
	for _, kind := range []string{"statefulset", "daemonset"} {
		theirs := readRevision(t, kind)
		h := historyOf(podTemplate(t, databasePod), theirs)
		require.Equal(t, []string{"Adopt " + theirs.Name}, describe(mustSync(t, h)))

		from, err := revision.PodTemplate(&theirs)
		require.NoError(t, err)
		ours := readRevision(t, "v1-pod")
		to, err := revision.PodTemplate(&ours)
		require.NoError(t, err)
		require.Equal(t, from, to)
	}
}

func FuzzDecode(f *testing.F) {
	for _, name := range []string{"v1-pod", "v1-own-type", "statefulset"} {
		f.Add(readRevision(f, name).Data.Raw)
	}
	f.Add([]byte(`{"spec":{"template":{"a":[-0.0,1e400,"\ud800"],"$patch":1}}}`))
	f.Add([]byte(`{"spec":{"template":{"config":{"z":-0.0,"a":1.0}}}}`))
	f.Add([]byte(`{"spec":{"template":{"disk":1e-999999999}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := stored("old", 1)
		r.Data.Raw = data
		checkRoundTrip[corev1.PodTemplateSpec](t, r)
		checkRoundTrip[machine](t, r)
		checkRoundTrip[map[string]any](t, r)
	})
}

// checkRoundTrip takes what decodes for a template. It must settle, with data that survives a patch at the server.
func checkRoundTrip[T any](t *testing.T, r appsv1.ControllerRevision) {
	var template T
	if err := revision.Decode(&r, &template); err != nil {
		require.ErrorIs(t, err, revision.ErrUnreadable)
		return
	}
	result, err := revision.Sync(historyOf(&template))
	if err != nil {
		return
	}
	created := *result.Steps[0].Revision
	require.Empty(t, mustSync(t, historyOf(&template, created)).Steps)
	var content any
	require.NoError(t, kjson.Unmarshal(created.Data.Raw, &content))
	again, err := json.Marshal(content)
	require.NoError(t, err)
	require.Equal(t, string(created.Data.Raw), string(again))
}
