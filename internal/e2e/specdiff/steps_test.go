package specdiff_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// keep is one pass of an operator. It returns the changes that it has found.
func (w world) keep(name string, manifest *unstructured.Unstructured, opts ...specdiff.Option) (diff specdiff.Diff, wrote bool, err error) {
	err = retry.RetryOnConflict(patience, func() error {
		live := w.blank(name, manifest)
		result, err := controllerutil.CreateOrUpdate(w.t.Context(), w.client, live, func() (err error) {
			diff, err = specdiff.MergeInto(w.object(name, manifest), live, opts...)
			return err
		})
		wrote = result != controllerutil.OperationResultNone
		return err
	})
	return diff, wrote, err
}

// A step is a desired object for us to keep, or a write by someone else.
type step struct {
	keep    string
	owner   string // who keeps it, if not we
	flagged bool   // the server refuses a change
	create  string // someone creates this without our record
	patch   string // someone sends this as a JSON patch
	want    string // what is then stored at the case's path
}

const (
	gadget     = "apiVersion: specdiff.example.com/v1, kind: Gadget, spec: {%s}"
	service    = "apiVersion: v1, kind: Service, spec: {ports: [{port: 80}], %s}"
	configMap  = "apiVersion: v1, kind: ConfigMap, %s"
	deployment = "apiVersion: apps/v1, kind: Deployment, spec: {replicas: 0, selector: {matchLabels: {a: a}}, template: {metadata: {labels: {a: a}}, spec: {%s}}}"
	pod        = "apiVersion: v1, kind: Pod, spec: {schedulerName: none, automountServiceAccountToken: false, %s}"
	app        = "containers: [{name: app, image: i"
	inPod      = "/spec/template/spec/"
)

var bundle = specdiff.Schema([]byte(widgetCRD + "\n---\n" + gadgetCRD))

var cases = []struct {
	name, frame, path string
	option            specdiff.Option
	typedOnly         bool
	steps             []step
}{
	{name: "members that are parts of one another", frame: gadget, path: "spec.rules", steps: []step{
		{keep: "rules: [{host: a, admin: true}, {host: a}]"}, {keep: "rules: [{host: a}]", want: "[{host: a, weight: 1}]"},
		{keep: "rules: [{host: a, below: [{host: b, admin: true}, {host: b}]}]"}, {keep: "rules: [{host: a, below: [{host: b}]}]", want: "[{host: a, weight: 1, below: [{host: b}]}]"},
	}},
	{name: "tolerations that are", frame: deployment, path: "spec.template.spec.tolerations", steps: []step{
		{keep: app + "}], tolerations: [{key: a, effect: NoExecute}, {key: a}]"}, {keep: app + "}], tolerations: [{key: a}]", want: "[{key: a}]"},
	}},
	{name: "an Ingress's certificates that are", frame: "apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {rules: [{host: a}], %s}", path: "spec.tls", steps: []step{
		{keep: "tls: [{hosts: [a], secretName: s}, {hosts: [a]}]"}, {keep: "tls: [{hosts: [a]}]", want: "[{hosts: [a]}]"},
	}},
	{name: "a bundle that starts with another kind", frame: gadget, path: "spec.users", option: bundle, steps: []step{
		{keep: "users: [{host: a}]"}, {patch: "[{op: add, path: /spec/users/-, value: {host: theirs}}]"}, {keep: "users: [{host: b}]", want: "[{host: b}, {host: theirs}]"},
	}},
	{name: "a nil list gets its default", frame: gadget, path: "spec.hosts", steps: []step{{want: "[default]"}, {keep: "hosts: [a]", want: "[a]"}, {want: "[default]"}}},
	{name: "a choice with an empty list goes", frame: gadget, path: "spec.values", steps: []step{
		{keep: "values: {acme: {email: a, solvers: []}}", want: "{acme: {email: a, solvers: []}}"}, {keep: "values: {ca: {}}", want: "{ca: {}}"},
	}},
	{name: "a zero in the pass that first tracks", frame: gadget, path: "spec.values", steps: []step{
		{create: "values: {a: 1}"}, {keep: "values: {a: 1, persistence: {enabled: false}}", want: "{a: 1, persistence: {enabled: false}}"},
	}},
	{name: "a null at creation", frame: gadget, path: "spec.values", steps: []step{{keep: "values: {resources: null}", want: "{resources: null}"}}},
	{name: "a null later", frame: gadget, path: "spec.values", option: bundle, steps: []step{
		{keep: "values: {a: 1, resources: {b: 1}}"}, {keep: "values: {a: 1, resources: null}", want: "{a: 1, resources: null}"}, {keep: "values: {a: 1}", want: "{a: 1}"},
	}},
	{name: "a nested status", frame: gadget, path: "spec.nested", steps: []step{{keep: "nested: {metadata: {name: b}, status: s}", want: "{metadata: {name: b}, status: s}"}}},
	{name: "a number as a string", frame: gadget, path: "spec.port", steps: []step{{keep: "port: '80'", want: "'80'"}, {keep: "port: '81'", want: "'81'"}}},
	{name: "an empty map with numbers for keys", frame: gadget, path: "spec.byNumber", typedOnly: true, steps: []step{{keep: "byNumber: {}", want: "null"}}},
	{name: "a deleted zero is put back on request", frame: gadget, path: "spec.values", option: specdiff.RequireZeros(), steps: []step{
		{keep: "values: {a: 1, enabled: false}"}, {patch: "[{op: remove, path: /spec/values/enabled}]"}, {keep: "values: {a: 1, enabled: false}", want: "{a: 1, enabled: false}"},
	}},
	{name: "a definition's rule", frame: gadget, path: "spec.class", option: bundle, steps: []step{{}, {keep: "class: a", want: "a"}, {keep: "class: b", flagged: true, want: "a"}, {want: "null"}}},
	{name: "a variable that refers to another's", frame: deployment, path: "spec.template.spec.containers.0.env", steps: []step{
		{keep: app + ", env: [{name: A}]}]"}, {patch: "[{op: add, path: " + inPod + "containers/0/env/-, value: {name: PW}}]"},
		{keep: app + ", env: [{name: A}, {name: DSN, value: 'db:$(PW)'}]}]", want: "[{name: A}, {name: PW}, {name: DSN, value: 'db:$(PW)'}]"},
	}},
	{name: "a volume that another's sidecar mounts", frame: deployment, path: "spec.template.spec.volumes", steps: []step{
		{keep: app + "}], volumes: [{name: v, emptyDir: {}}]"}, {patch: "[{op: add, path: " + inPod + "containers/-, value: {name: s, image: s, volumeMounts: [{name: v, mountPath: /v}]}}]"},
		{keep: app + ", args: [a]}]", want: "[{name: v, emptyDir: {}}]"}, {patch: "[{op: remove, path: " + inPod + "containers/1}]"}, {keep: app + ", args: [a]}]", want: "null"},
	}},
	{name: "two owners of one atomic list", frame: deployment, path: "spec.template.spec.containers.0.args", steps: []step{
		{keep: app + ", args: [a]}]"}, {keep: app + ", args: [b]}]", owner: "them", want: "[a]"}, {keep: app + ", args: [c]}]", want: "[c]"},
	}},
	{name: "a headless Service's first selector", frame: service, path: "spec.ipFamilyPolicy", steps: []step{
		{keep: "clusterIP: None", want: "RequireDualStack"}, {keep: "clusterIP: None, selector: {a: a}", want: "SingleStack"},
	}},
	{name: "a dropped family policy", frame: service, path: "spec.ipFamilyPolicy", steps: []step{{keep: "ipFamilyPolicy: PreferDualStack", want: "PreferDualStack"}, {want: "SingleStack"}}},
	{name: "the same on a headless one", frame: service, path: "spec.ipFamilyPolicy", steps: []step{{keep: "clusterIP: None, ipFamilyPolicy: SingleStack"}, {keep: "clusterIP: None", want: "RequireDualStack"}}},
	{name: "an untracked key moves to binaryData", frame: configMap, path: "data", steps: []step{{create: "data: {k: x, l: x}"}, {keep: "binaryData: {k: eA==}", want: "{l: x}"}}},
	{
		name: "a claim's class by annotation", path: "metadata.labels",
		frame: "apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}, metadata: {%s}",
		steps: []step{
			{keep: "annotations: {volume.beta.kubernetes.io/storage-class: none-a}"},
			{keep: "annotations: {volume.beta.kubernetes.io/storage-class: none-b}, labels: {a: b}", flagged: true, want: "{a: b}"}, {flagged: true},
		},
	},
	{name: "a Pod's tolerationSeconds", frame: pod, path: "spec.tolerations.0.tolerationSeconds", steps: []step{
		{keep: app + "}], tolerations: [{key: a, effect: NoExecute, tolerationSeconds: 1}]"}, {keep: app + "}], tolerations: [{key: a, effect: NoExecute, tolerationSeconds: 2}]", want: "2"},
	}},
	{name: "a Pod's request that equals its limit", frame: pod, path: "spec.containers.0.resources.requests", steps: []step{
		{keep: app + ", resources: {limits: {cpu: '1'}, requests: {cpu: '1'}}}]"}, {keep: app + ", resources: {limits: {cpu: '1'}}}]", want: "{cpu: '1'}"},
	}},
}

func at(object any, path string) any {
	for name := range strings.SplitSeq(path, ".") {
		if list, ok := object.([]any); ok {
			object = list[name[0]-'0']
		} else {
			fields, _ := object.(map[string]any)
			object = fields[name]
		}
	}
	return object
}

func asJSON(t *testing.T, text string) []byte {
	converted, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	return converted
}

func inBothForms(t *testing.T, w world, name string, test func(w world)) {
	for _, typed := range []bool{true, false} {
		t.Run(fmt.Sprintf("%s/typed=%v", name, typed), func(t *testing.T) {
			w.t, w.typed = t, typed
			test(w)
		})
	}
}

func TestStepsBesideOtherWriters(t *testing.T) {
	shared := newWorld(t, cluster.Shared(t))
	for i, c := range cases {
		inBothForms(t, shared, c.name, func(w world) {
			if c.typedOnly && !w.typed {
				return
			}
			name := fmt.Sprintf("case-%d-%v", i, w.typed)
			for k, s := range c.steps {
				manifest := parse(w.t, "{"+fmt.Sprintf(c.frame, s.keep+s.create)+"}")
				w.take(name, manifest, s, c.option)
				if s.want != "" {
					got, _ := json.Marshal(at(w.stored(name, manifest).Object, c.path))
					require.JSONEq(w.t, string(asJSON(w.t, s.want)), string(got), "step %d", k)
				}
			}
		})
	}
}

func (w world) take(name string, manifest *unstructured.Unstructured, s step, option specdiff.Option) {
	switch {
	case s.create != "":
		require.NoError(w.t, w.client.Create(w.t.Context(), w.object(name, manifest)))
		return
	case s.patch != "":
		require.NoError(w.t, w.client.Patch(w.t.Context(), w.blank(name, manifest), client.RawPatch(types.JSONPatchType, asJSON(w.t, s.patch))))
		return
	}
	opts := []specdiff.Option{specdiff.Track("e2e" + s.owner)}
	if option != nil {
		opts = append(opts, option)
	}
	if s.flagged {
		_, _, err := w.keep(name, manifest, opts...)
		require.True(w.t, apierrors.IsInvalid(err), "the server refuses it: %v", err)
		opts = append(opts, specdiff.SkipImmutable())
	}
	diff, _, err := w.keep(name, manifest, opts...)
	require.NoError(w.t, err, diff)
	require.Equal(w.t, s.flagged, len(diff.Immutable()) > 0, diff)
	diff, wrote, err := w.keep(name, manifest, opts...)
	require.NoError(w.t, err)
	require.False(w.t, wrote, "the next pass is quiet: %v", diff)
	require.Equal(w.t, s.flagged || s.owner != "", len(diff) > 0, diff)
}

func TestADefinitionsScopeIsFlagged(t *testing.T) {
	w := newWorld(t, cluster.Shared(t))
	manifest := parse(t, strings.Replace(gadgetCRD, "scope: Namespaced", "scope: Cluster", 1))
	live := w.get(manifest.GetName(), manifest)
	diff, err := specdiff.MergeInto(manifest, live)
	require.NoError(t, err)
	assert.Equal(t, `spec.scope: "Namespaced" -> "Cluster" (immutable)`, diff.String())
	assert.True(t, apierrors.IsInvalid(w.client.Update(t.Context(), live, client.DryRunAll)))
}

func TestABetaVersionGoesByTheStableOne(t *testing.T) {
	lab := cluster.StartLab(t, cluster.LabOptions{Flags: []string{"--runtime-config=storage.k8s.io/v1beta1=true"}})
	w := world{t: t, client: lab.Client}
	const class = "{apiVersion: storage.k8s.io/v1beta1, kind: VolumeAttributesClass, driverName: a.io, parameters: {a: %s}}"
	w.take("beta", parse(t, fmt.Sprintf(class, "x")), step{}, nil)
	w.take("beta", parse(t, fmt.Sprintf(class, "z")), step{flagged: true}, nil)
}

func TestAppliedAnswersAsTheServerDoes(t *testing.T) {
	const limits = "apiVersion: v1, kind: LimitRange, spec: {limits: [{type: Container, max: {cpu: '900', memory: 1Ti}, %s}]}"
	tests := []struct {
		name, frame string
		applies     []string
	}{
		{"a dropped target port", "apiVersion: v1, kind: Service, spec: {ports: [{port: 80, %s}]}", []string{"targetPort: 8080", "", "targetPort: 8080"}},
		{"a duration that returns to zero", gadget, []string{"every: 1m0s", "", "every: 1m0s"}},
		{"a quantity that does", gadget, []string{"size: 1Gi", ""}},
		{"containers that the definition leaves atomic", gadget, []string{"pod: {" + app + ", args: [a]}]}", "pod: {" + app + "}]}"}},
		{"an empty ConfigMap", configMap, []string{"", "data: {a: x}", ""}},
		{"a partly set default", limits, []string{"default: {cpu: '1'}", "default: {memory: 1Gi}"}},
	}
	c := cluster.Shared(t)
	shared := newWorld(t, c)
	shared.namespace = c.Namespace(t) // the LimitRanges bind no pod there
	for i, tt := range tests {
		inBothForms(t, shared, tt.name, func(w world) {
			name := fmt.Sprintf("applied-%d-%v", i, w.typed)
			var live client.Object
			opts := []specdiff.Option{specdiff.Applied("e2e")}
			if tt.frame == gadget && w.typed {
				opts = append(opts, bundle) // for the default that takes the place of a nil list
			}
			for _, fields := range tt.applies {
				manifest := parse(w.t, "{"+fmt.Sprintf(tt.frame, fields)+"}")
				desired := w.object(name, manifest)
				if live != nil {
					matches, err := specdiff.Matches(desired, live, opts...)
					require.NoError(w.t, err)
					require.False(w.t, matches, "%q changes something", fields)
				}
				body, err := json.Marshal(desired)
				require.NoError(w.t, err)
				live = w.blank(name, manifest)
				require.NoError(w.t, w.client.Patch(context.Background(), live, client.RawPatch(types.ApplyPatchType, body), client.FieldOwner("e2e"), client.ForceOwnership))
				diff, err := specdiff.Compare(desired, live, opts...)
				require.NoError(w.t, err)
				require.Empty(w.t, diff, "%q is settled", fields)
			}
		})
	}
}
