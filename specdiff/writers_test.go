package specdiff_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

func TestVariablesOfOthers(t *testing.T) {
	const dsn, added = "{name: DSN, value: 'db:$(PW)'}", `env[name=DSN]: add {"name":"DSN","value":"db:$(PW)"}`
	runRows(t, []row{
		{name: "a new one follows what it refers to", in: container, desired: "env: [{name: A}, " + dsn + "]", live: "env: [{name: A}, {name: PW}, {name: Z}]", want: []string{added}, merged: "env: [{name: A}, {name: PW}, " + dsn + ", {name: Z}]"},
		{name: "also where desired has it first", in: container, desired: "env: [" + dsn + ", {name: A}]", live: "env: [{name: A}, {name: PW}]", want: []string{added}, merged: "env: [{name: A}, {name: PW}, " + dsn + "]"},
		{
			name: "so does one whose value changes, and ours that need it", in: container, desired: "env: [" + dsn + ", {name: URL, value: $(DSN)}]", live: "env: [{name: DSN, value: x}, {name: URL, value: $(DSN)}, {name: PW}]",
			want: []string{`env[name=DSN].value: "x" -> "db:$(PW)"`}, merged: "env: [{name: PW}, " + dsn + ", {name: URL, value: $(DSN)}]",
		},
		{
			name: "another's stays behind ours that it needs", in: container, desired: "env: [" + dsn + ", {name: H}, {name: URL, value: $(H)}]", live: "env: [{name: H}, {name: URL, value: $(H)}, {name: T, value: $(H)}, {name: PW}]",
			want: []string{added}, merged: "env: [{name: PW}, " + dsn + ", {name: H}, {name: URL, value: $(H)}, {name: T, value: $(H)}]",
		},
		{
			name: "also when ours change places", in: container, desired: "env: [{name: B}, {name: A, value: $(B)}]", live: "env: [{name: A, value: $(B)}, {name: T, value: $(A)}, {name: B}]",
			want: []string{`env: reorder ["A","B"] -> ["B","A"]`}, merged: "env: [{name: B}, {name: A, value: $(B)}, {name: T, value: $(A)}]",
		},
		{
			name: "an ignored one is another's", in: container, opts: options{specdiff.Ignore("spec.template.spec.containers[*].env[name=PW]")}, desired: "env: [{name: A}, {name: PW}, " + dsn + "]", live: "env: [{name: A}, {name: PW}]",
			want: []string{added}, merged: "env: [{name: A}, {name: PW}, " + dsn + "]",
		},
		{
			name: "where not all can work, our own order holds", in: container, desired: "env: [" + dsn + ", {name: H, value: $(DSN)}]", live: "env: [{name: H, value: $(DSN)}, {name: PW, value: $(H)}]",
			want: []string{added}, merged: "env: [" + dsn + ", {name: H, value: $(DSN)}, {name: PW, value: $(H)}]",
		},
		{name: "one that stands is not moved, which would restart its pods", in: container, desired: "env: [" + dsn + "]", live: "env: [" + dsn + ", {name: PW}]"},
		{name: "a command names no variable", in: container, desired: "env: [{name: A, value: $(date)}, {name: B}]", live: "env: [{name: B}, {name: A, value: $(date)}]"},
		{name: "nor does an escaped reference", in: container, desired: "env: [{name: B}, {name: A, value: $$(B) $(B}]", live: "env: [{name: A, value: $$(B) $(B}, {name: B}]"},
		{name: "one to itself orders nothing", in: container, desired: "env: [{name: B}, {name: A, value: $(A)}]", live: "env: [{name: A, value: $(A)}, {name: B}]"},
	})
}

func TestWhatOthersNeedStaysUntilTheyDoNot(t *testing.T) {
	tests := []struct{ name, ours, theirs string }{
		{"a volume that a sidecar mounts", "volumes: [{name: v, emptyDir: {}}]", "volumeMounts: [{name: v, mountPath: /v}]"},
		{"a volume that it uses as a device", "volumes: [{name: v, emptyDir: {}}]", "volumeDevices: [{name: v, devicePath: /v}]"},
		{"a resource claim", "resourceClaims: [{name: v, resourceClaimName: c}]", "resources: {claims: [{name: v}]}"},
	}
	for _, tt := range tests {
		for _, f := range []form{typed, untyped} {
			t.Run(tt.name+"/"+string(f), func(t *testing.T) {
				sidecar := "{name: sidecar, " + tt.theirs + "}"
				live := f.of(t, podSpec.stored(t, tt.ours+", containers: [{name: app, "+tt.theirs+"}, "+sidecar+"]"))
				adopt(t, f.of(t, podSpec.parse(t, tt.ours+", containers: [{name: app, "+tt.theirs+"}]")), live, "me")
				desired := f.of(t, podSpec.parse(t, "containers: [{name: app, args: [a]}]"))
				checkedMerge(t, desired, live, specdiff.Track("me"))
				assert.Equal(t, f.of(t, podSpec.stored(t, tt.ours+", containers: [{name: app, args: [a]}, "+sidecar+"]")), withoutRecords(live))

				alone := f.of(t, podSpec.stored(t, tt.ours+", containers: [{name: app, args: [a]}]"))
				alone.SetAnnotations(live.GetAnnotations())
				checkedMerge(t, desired, alone, specdiff.Track("me"))
				assert.Equal(t, f.of(t, podSpec.stored(t, "containers: [{name: app, args: [a]}]")), withoutRecords(alone))
			})
		}
	}
}

func TestOthersAdditionsOutliveAChangeOfTheRecord(t *testing.T) {
	runRows(t, []row{
		{name: "a selector, although nothing may be added to ours", in: kind("policy/v1", "PodDisruptionBudget").spec(), earlier: was("minAvailable: 1"), desired: "maxUnavailable: 1", live: "minAvailable: 1, selector: {matchLabels: {a: b}}",
			want: []string{"maxUnavailable: add 1", "minAvailable: remove 1"}},
	})
}

func TestTwoOwnersOfOneAtomicList(t *testing.T) {
	for _, f := range []form{typed, untyped} {
		t.Run(string(f), func(t *testing.T) {
			live := f.of(t, container.stored(t, ""))
			pass := func(owner, fields string) (diff string, wrote bool) {
				before := string(encode(t, live))
				found, err := specdiff.MergeInto(f.of(t, container.parse(t, fields)), live, specdiff.Track(owner))
				require.NoError(t, err)
				return found.String(), string(encode(t, live)) != before
			}
			settle := func(owner, fields, want string) {
				t.Helper()
				pass(owner, fields)
				diff, wrote := pass(owner, fields)
				assert.Equal(t, want, diff)
				assert.False(t, wrote)
			}
			settle("first", "args: [a]", "")
			settle("second", "args: [b], image: i", container.prefix+`args: ["a"] -> ["b"] (left to its other owner, first)`)
			settle("first", "args: [c]", "")
			assert.Equal(t, f.of(t, container.stored(t, "args: [c], image: i")), withoutRecords(live))

			// While they agree both record it, and they can still change it one after the other.
			settle("second", "args: [c]", "")
			settle("first", "args: [d]", container.prefix+`args: ["c"] -> ["d"] (left to its other owner, second)`)
			settle("second", "args: [d]", "")
			settle("first", "args: [d]", "")
		})
	}
}

func TestTwoOwnersOfOneOrder(t *testing.T) {
	tests := []struct {
		name          string
		in            frame
		first, second string
		left          bool
	}{
		{"members without keys", container, "envFrom: [{prefix: a}, {prefix: b}]", "envFrom: [{prefix: b}, {prefix: a}]", true},
		{"a custom resource's", odd, "users: [{name: a}, {name: b}]", "users: [{name: b}, {name: c}, {name: a}]", true},
		{"keyed items", podSpec, "initContainers: [{name: a}, {name: b}]", "initContainers: [{name: b}, {name: a}]", true},
		{"one item in common orders nothing", podSpec, "initContainers: [{name: a}, {name: b}]", "initContainers: [{name: c}, {name: a}]", false},
	}
	for _, tt := range tests {
		for _, f := range []form{typed, untyped} {
			t.Run(tt.name+"/"+string(f), func(t *testing.T) {
				live := f.of(t, tt.in.stored(t, ""))
				pass := func(owner, fields string) specdiff.Diff {
					diff, err := specdiff.MergeInto(f.of(t, tt.in.parse(t, fields)), live, specdiff.Track(owner))
					require.NoError(t, err)
					return diff
				}
				pass("second", tt.second)
				pass("first", tt.first)
				settled := live.DeepCopyObject()
				assert.Equal(t, tt.left, strings.Contains(pass("second", tt.second).String(), "left to its other owner, first"))
				assert.Empty(t, pass("first", tt.first))
				assert.Equal(t, settled, live)
			})
		}
	}
}

func TestWhatTheServerWouldRefuseOrKeep(t *testing.T) {
	const headless = "clusterIP: None, ipFamilyPolicy: RequireDualStack, ipFamilies: [IPv4, IPv6]"
	const onEmptyDir = "template: {spec: {volumes: [{name: d}], containers: [{name: a, volumeMounts: [{name: d, mountPath: /d}]}]}}"
	claim := kind("v1", "PersistentVolumeClaim")
	crd := kind("apiextensions.k8s.io/v1", "CustomResourceDefinition")
	const class = "metadata: {annotations: {volume.beta.kubernetes.io/storage-class: "
	runRows(t, []row{
		{
			name: "a headless Service's first selector", in: service, desired: "clusterIP: None, selector: {a: x}", live: headless,
			want:   []string{`selector.a: add "x"`, `ipFamilyPolicy: "RequireDualStack" -> "SingleStack"`, `ipFamilies: ["IPv4","IPv6"] -> ["IPv4"]`},
			merged: "clusterIP: None, selector: {a: x}, ipFamilyPolicy: SingleStack, ipFamilies: [IPv4]",
		},
		{name: "unless desired names the policy", in: service, desired: "clusterIP: None, selector: {a: x}, ipFamilyPolicy: RequireDualStack", live: headless, want: []string{`selector.a: add "x"`}},
		{name: "or both families", in: service, desired: "clusterIP: None, selector: {a: x}, ipFamilies: [IPv4, IPv6]", live: headless, want: []string{`selector.a: add "x"`}},
		{
			name: "a port keeps its name beside another's", in: service, earlier: was("ports: [{name: a, port: 1}]"), desired: "ports: [{port: 1, targetPort: 2}]", live: "ports: [{name: a, port: 1}, {name: theirs, port: 9}]",
			want: []string{"ports[port=1,protocol=TCP].targetPort: add 2"}, merged: "ports: [{name: a, port: 1, targetPort: 2}, {name: theirs, port: 9}]",
		},
		{
			name: "and a new one is given one", in: service, earlier: was("ports: [{name: a, port: 1}]"), desired: "ports: [{port: 2}]", live: "ports: [{name: a, port: 1}, {name: theirs, port: 9}]",
			want:   []string{`ports[port=2,protocol=TCP]: add {"port":2}`, `ports[port=1,protocol=TCP]: remove {"name":"a","port":1}`, `ports[port=2,protocol=TCP].name: add "tcp-2"`},
			merged: "ports: [{name: tcp-2, port: 2}, {name: theirs, port: 9}]",
		},
		{
			name: "a container on a new claim cannot replace the old one", in: statefulSet, earlier: was(onEmptyDir), live: onEmptyDir,
			desired: "volumeClaimTemplates: [{metadata: {name: d}}], template: {spec: {containers: [{name: b, volumeMounts: [{name: d, mountPath: /d}]}]}}",
			want: []string{
				`template.spec.containers[name=b]: add {"name":"b","volumeMounts":[{"mountPath":"/d","name":"d"}]} (immutable)`,
				`template.spec.containers[name=a]: remove {"name":"a","volumeMounts":[{"mountPath":"/d","name":"d"}]} (immutable)`,
				`template.spec.volumes[name=d]: remove {"name":"d"} (immutable)`, `volumeClaimTemplates[0]: add {"metadata":{"name":"d"}} (immutable)`,
			},
		},
		{
			name: "nor can its mount", in: statefulSet, earlier: was(onEmptyDir), live: onEmptyDir,
			desired: "volumeClaimTemplates: [{metadata: {name: e}}], template: {spec: {containers: [{name: a, volumeMounts: [{name: e, mountPath: /e}]}]}}",
			want: []string{
				`template.spec.containers[name=a].volumeMounts[mountPath=/e]: add {"mountPath":"/e","name":"e"} (immutable)`,
				`template.spec.containers[name=a].volumeMounts[mountPath=/d]: remove {"mountPath":"/d","name":"d"} (immutable)`,
				`template.spec.volumes[name=d]: remove {"name":"d"} (immutable)`, `volumeClaimTemplates[0]: add {"metadata":{"name":"e"}} (immutable)`,
			},
		},
		{name: "an untracked key moves to binaryData", in: configMap, desired: "binaryData: {k: eA==}", live: "data: {k: x, l: x}", want: []string{`binaryData.k: add "(hidden)"`, `data.k: remove "x"`}},
		{name: "and back", in: configMap, desired: "data: {k: x, l: x}", live: "binaryData: {k: eA==, l: eA==, m: eA==}", merged: "data: {k: x, l: x}, binaryData: {m: eA==}",
			want: []string{`data.k: add "x"`, `data.l: add "x"`, `binaryData.k: remove "(hidden)"`, `binaryData.l: remove "(hidden)"`}},
		{name: "a claim's class by annotation", in: claim, desired: class + "b}}", live: class + "a}}", want: []string{`metadata.annotations["volume.beta.kubernetes.io/storage-class"]: "a" -> "b" (immutable)`}},
		{name: "a definition's scope", in: crd, desired: "spec: {scope: Cluster}", live: "spec: {scope: Namespaced}, status: {conditions: [{type: Established, status: 'True'}]}", want: []string{`spec.scope: "Namespaced" -> "Cluster" (immutable)`}},
		{name: "until it is established", in: crd, desired: "spec: {scope: Cluster}", live: "spec: {scope: Namespaced}", want: []string{`spec.scope: "Namespaced" -> "Cluster"`}},
		{
			name: "a Pod's tolerationSeconds may change", in: pod, earlier: was("tolerations: [{key: a, tolerationSeconds: 1}]"), desired: "tolerations: [{key: a, tolerationSeconds: 2}]", live: "tolerations: [{key: a, tolerationSeconds: 1}]",
			want: []string{`tolerations[0]: add {"key":"a","tolerationSeconds":2}`, `tolerations[0]: remove {"key":"a","tolerationSeconds":1}`},
		},
		{
			name: "a Pod's request comes back from its limit", in: pod, earlier: was("containers: [{name: c, resources: {requests: {cpu: '1', memory: '1'}}}]"), desired: "containers: [{name: c}]",
			live: "containers: [{name: c, resources: {requests: {cpu: '1', memory: '1'}, limits: {cpu: 1000m, memory: '2'}}}]",
			want: []string{`containers[name=c].resources.requests.cpu: remove "1"`, `containers[name=c].resources.requests.memory: remove "1" (immutable)`},
		},
		{name: "an address's parent", in: kind("networking.k8s.io/v1", "IPAddress").spec(), desired: "parentRef: {name: b}", live: "parentRef: {name: a}", want: []string{`parentRef.name: "a" -> "b" (immutable)`}},
		{name: "a trust bundle's signer", in: kind("certificates.k8s.io/v1beta1", "ClusterTrustBundle").spec(), desired: "signerName: b", live: "signerName: a", want: []string{`signerName: "a" -> "b" (immutable)`}},
		{name: "a beta version goes by the stable one", in: kind("storage.k8s.io/v1beta1", "VolumeAttributesClass"), desired: "driverName: b", live: "driverName: a", want: []string{`driverName: "a" -> "b" (immutable)`}},
		{name: "but may have other fields", in: kind("networking.k8s.io/v1beta1", "Ingress").spec(), opts: options{specdiff.Ignore("spec.backend.servicePort")}, desired: "backend: {serviceName: b, servicePort: 2}", live: "backend: {serviceName: a, servicePort: 1}", want: []string{`backend.serviceName: "a" -> "b"`}},
		{name: "for its quantities too", in: kind("autoscaling/v2beta2", "HorizontalPodAutoscaler").spec(), desired: "metrics: [{pods: {target: {value: 1000m}}}]", live: "metrics: [{pods: {target: {value: '1'}}}]"},
	})
}

func TestAJobsSchedulingIsFixedButForItsCount(t *testing.T) {
	job := kind("batch/v1", "Job").spec()
	diff, err := specdiff.Compare(job.parse(t, "scheduling: {schedulingPolicy: {gang: {minCount: 2}}, other: b}"), job.stored(t, "scheduling: {schedulingPolicy: {gang: {minCount: 1}}, other: a}"))
	require.NoError(t, err)
	require.Len(t, diff, 2)
	assert.Equal(t, `spec.scheduling.other: "a" -> "b" (immutable)`, diff.Immutable().String())
}

// A fake client gives objects a resourceVersion, and no UID.
func TestObjectsWithoutUIDs(t *testing.T) {
	owned := func(owners ...metav1.OwnerReference) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "c", ResourceVersion: "1", OwnerReferences: owners}}
	}
	ours := metav1.OwnerReference{APIVersion: "a.io/v1", Kind: "K", Name: "n", Controller: ptr.To(true)}
	others := map[string]func(*metav1.OwnerReference){
		"another name": func(r *metav1.OwnerReference) { r.Name = "m" }, "another kind": func(r *metav1.OwnerReference) { r.Kind = "L" },
		"another group": func(r *metav1.OwnerReference) { r.APIVersion = "b.io/v1" },
	}
	for name, change := range others {
		t.Run(name, func(t *testing.T) {
			other := ours
			change(&other)
			_, err := specdiff.MergeInto(owned(ours), owned(other))
			require.ErrorIs(t, err, specdiff.ErrOtherController)

			other.Controller = nil
			live := owned(other)
			checkedMerge(t, owned(ours), live, specdiff.Track("me"))
			assert.Equal(t, []metav1.OwnerReference{other, ours}, live.OwnerReferences)
			checkedMerge(t, owned(), live, specdiff.Track("me"))
			assert.Equal(t, []metav1.OwnerReference{other}, live.OwnerReferences)
		})
	}
	t.Run("another version is the same owner", func(t *testing.T) {
		older := ours
		older.APIVersion = "a.io/v1beta1"
		live := owned(older)
		checkedMerge(t, owned(ours), live)
		assert.Equal(t, []metav1.OwnerReference{ours}, live.OwnerReferences)
	})
	t.Run("a Memo goes by kind and name", func(t *testing.T) {
		var memo specdiff.Memo
		desired, written := owned(), owned()
		desired.Data = map[string]string{"pruned": "x"}
		_, err := memo.Remember(desired, written)
		require.NoError(t, err)
		assert.Empty(t, checkedMerge(t, desired, written, specdiff.Remembering(&memo)))
		written.Name = "d"
		assert.NotEmpty(t, checkedMerge(t, desired, written, specdiff.Remembering(&memo)))
	})
}

func TestADiffReadsBackFromJSON(t *testing.T) {
	diff := specdiff.Diff{{Path: "a", Kind: specdiff.Reordered, OtherOwner: "o"}, {Path: "b", Kind: specdiff.RecordOnly, Immutable: true}}
	var read specdiff.Diff
	require.NoError(t, json.Unmarshal(encode(t, diff), &read))
	assert.Equal(t, diff, read)
}

// keepAs is one pass of an owner, who reads live in its own form.
func keepAs(t *testing.T, owner string, f form, desired object, live *object, opts options) specdiff.Diff {
	t.Helper()
	own := f.of(t, *live)
	diff := checkedMerge(t, f.of(t, desired), own, append(options{specdiff.Track(owner)}, opts...)...)
	*live = decode[object](t, encode(t, own))
	return diff
}

func TestAnOwnerRemovesItsOwnAndNoMore(t *testing.T) {
	terms := func(items string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + items + "]}}}"
	}
	keyed := options{specdiff.ListKeys("spec.l", "k")}
	tests := []struct {
		name                      string
		in                        frame
		first, theirs, then, want string
		ourOptions, theirOptions  options
	}{
		{name: "our last member of an atomic list", in: podSpec, first: "tolerations: [{key: a}]", theirs: "tolerations: [{key: b}]", want: "tolerations: [{key: b}]"},
		{name: "our last rule", in: networkPolicy, first: "ingress: [{ports: [{port: 1}]}]", theirs: "ingress: [{ports: [{port: 2}]}]", want: "ingress: [{ports: [{port: 2}]}]"},
		{name: "one in a struct that we drop", in: podSpec, first: terms("{matchFields: [{key: a, operator: In}]}"), theirs: terms("{matchFields: [{key: b, operator: In}]}"), want: terms("{matchFields: [{key: b, operator: In}]}")},
		{name: "a custom resource's", in: custom, first: "l: [{k: a}]", theirs: "l: [{k: b}]", want: "l: [{k: b}]"},
		{name: "not a member that both have", in: podSpec, first: "tolerations: [{key: a}]", theirs: "tolerations: [{key: a}]", want: "tolerations: [{key: a}]"},
		{name: "nor a field of it", in: podSpec, first: "tolerations: [{key: a, value: x}]", theirs: "tolerations: [{key: a, value: x}]", then: "tolerations: [{key: a}]", want: "tolerations: [{key: a, value: x}]"},
		{name: "nor a list of plain values", in: container, first: "args: [a]", theirs: "args: [a]", want: "args: [a]"},
		{name: "nor a value that only looks derived", in: container, first: "image: 'a:1'", theirs: "imagePullPolicy: IfNotPresent", then: "image: 'a:latest'", want: "image: 'a:latest', imagePullPolicy: IfNotPresent"},
		{name: "nor an item whose key only they know", in: custom, theirOptions: keyed, first: "l: [{k: a}]", theirs: "l: [{k: b, v: 1}]", then: "l: [{k: c}]", want: "l: [{k: c}, {k: b, v: 1}]"},
		{name: "but ours that has their key as a value", in: custom, theirOptions: keyed, first: "l: [{k: a, v: b}]", theirs: "l: [{k: b, v: x}]", want: "l: [{k: b, v: x}]"},
		{
			name: "or a part of their key", in: custom, theirOptions: options{specdiff.ListKeys("spec.l", "k", "p")},
			first: "l: [{k: a, p: 1}]", theirs: "l: [{k: a, p: 2}]", want: "l: [{k: a, p: 2}]",
		},
		{name: "not an item whose key only we know", in: custom, ourOptions: keyed, first: "l: [{k: a, v: 1}]", theirs: "l: [{k: a}]", want: "l: [{k: a}]"},
	}
	for _, tt := range tests {
		for _, f := range []form{typed, untyped} {
			if f.of(t, tt.in.parse(t, "")) == nil {
				continue
			}
			t.Run(tt.name+"/"+string(f), func(t *testing.T) {
				live := tt.in.stored(t, "")
				keepAs(t, "we", f, tt.in.parse(t, tt.first), &live, tt.ourOptions)
				keepAs(t, "they", f, tt.in.parse(t, tt.theirs), &live, tt.theirOptions)
				keepAs(t, "we", f, tt.in.parse(t, tt.then), &live, tt.ourOptions)
				assert.Equal(t, f.of(t, tt.in.stored(t, tt.want)), withoutRecords(f.of(t, live)))
				assert.Empty(t, keepAs(t, "they", f, tt.in.parse(t, tt.theirs), &live, tt.theirOptions))
			})
		}
	}
}

// Only the Go type shows that a custom resource's env vars have a key.
func TestATypedAndAnUnstructuredOwnerShareAList(t *testing.T) {
	live := odd.stored(t, "")
	for pass := range 2 {
		for _, f := range []form{typed, untyped} {
			diff := keepAs(t, string(f), f, odd.parse(t, "env: [{name: "+string(f)+", value: x}]"), &live, nil)
			assert.Equal(t, pass == 0, len(diff) > 0, diff)
		}
	}
	assert.Len(t, typed.of(t, live).(*Odd).Spec.Env, 2)
}
