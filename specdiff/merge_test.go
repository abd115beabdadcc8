package specdiff_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

func TestCreating(t *testing.T) {
	t.Run("an ignored path is set at first and then left alone", func(t *testing.T) {
		opts := options{specdiff.Ignore("spec.replicas"), specdiff.Track("me")}
		desired := typed.of(t, deployment.parse(t, "metadata: {name: a, namespace: b}, spec: {replicas: 3, selector: {matchLabels: {a: b}}}")).(*appsv1.Deployment)
		live := &appsv1.Deployment{}
		diff, err := specdiff.MergeInto(desired, live, opts...)
		require.NoError(t, err)
		assert.Empty(t, diff.Immutable())
		assert.Equal(t, desired.Spec, live.Spec)
		assert.Equal(t, "b/a", live.Namespace+"/"+live.Name)

		live.UID, live.ResourceVersion, *live.Spec.Replicas = "1", "7", 9
		assert.Empty(t, checkedMerge(t, desired, live, opts...))
	})
	t.Run("also where all else matches", func(t *testing.T) {
		live := &corev1.ConfigMap{}
		live.Name, live.Namespace = "a", "b"
		_, err := specdiff.MergeInto(&corev1.ConfigMap{Data: map[string]string{"k": "v"}}, live, specdiff.Ignore("data"))
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"k": "v"}, live.Data)
	})
	t.Run("a typed custom resource gets its required zeros", func(t *testing.T) {
		type gateway struct {
			metav1.ObjectMeta `json:"metadata,omitempty"`
			Hosts             []string `json:"hosts"`
			Enabled           bool     `json:"enabled"`
		}
		typedLive, live := &gateway{}, &unstructured.Unstructured{}
		for _, blank := range []metav1.Object{typedLive, live} {
			_, err := specdiff.MergeInto(&gateway{Hosts: []string{}}, blank)
			require.NoError(t, err)
		}
		assert.NotNil(t, typedLive.Hosts)
		assert.Equal(t, object{"hosts": []any{}, "enabled": false}, live.Object)
	})
	t.Run("a zero is filled in although it matches", func(t *testing.T) {
		live := custom.parse(t, "")
		_, err := specdiff.MergeInto(custom.parse(t, "enabled: false"), live)
		require.NoError(t, err)
		assert.Equal(t, custom.parse(t, "enabled: false"), live)
	})
	t.Run("a custom resource gets its kind and its zeros", func(t *testing.T) {
		desired, live := kind("a.io/v1", "Widget").parse(t, "metadata: {name: a}, spec: {enabled: false, items: []}"), &unstructured.Unstructured{}
		_, err := specdiff.MergeInto(desired, live)
		require.NoError(t, err)
		assert.Equal(t, desired, live.Object)
	})
}

func TestAnotherControllersObject(t *testing.T) {
	owned := func(uid string) string { return "metadata: {ownerReferences: [{uid: " + uid + ", controller: true}]}" }
	tests := []struct {
		name, desired, live string
		refused             bool
	}{
		{"is refused", owned("me"), owned("other"), true},
		{"an orphan is adopted", owned("me"), "metadata: {ownerReferences: [{uid: other}]}", false},
		{"the caller may set the controller on live itself", "data: {a: b}", owned("me"), false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			live := configMap.stored(t, tt.live)
			_, err := specdiff.MergeInto(configMap.parse(t, tt.desired), live)
			if !tt.refused {
				require.NoError(t, err)
				return
			}
			require.ErrorIs(t, err, specdiff.ErrOtherController)
			assert.Equal(t, configMap.stored(t, tt.live), live)
		})
	}
}

func TestMergeWritesToNothingThatLiveShares(t *testing.T) {
	for _, f := range []form{typed, untyped} {
		desired := f.of(t, configMap.stored(t, "metadata: {annotations: {a: b}}"))
		before := desired.DeepCopyObject()
		var shallow apiObject
		switch d := desired.(type) {
		case *corev1.ConfigMap:
			shallow = &corev1.ConfigMap{ObjectMeta: d.ObjectMeta}
		case *unstructured.Unstructured:
			shallow = &unstructured.Unstructured{Object: d.Object}
		}
		_, err := specdiff.MergeInto(desired, shallow, specdiff.Track("me"))
		require.NoError(t, err)
		assert.Equal(t, before, desired)
	}
}

func TestMergeThatCannotBeStoredChangesNothing(t *testing.T) {
	live := typed.of(t, deployment.stored(t, ""))
	_, err := specdiff.MergeInto(deployment.parse(t, "metadata: {labels: {a: b}}, spec: {replicas: 3000000000}"), live)
	require.ErrorContains(t, err, "desired.spec.replicas")
	assert.Equal(t, typed.of(t, deployment.stored(t, "")), live)

	_, err = specdiff.MergeInto(corev1.PodSpec{}, corev1.PodSpec{})
	require.ErrorContains(t, err, "must be a pointer")
}

func TestPatch(t *testing.T) {
	desired := configMap.parse(t, `data: {'a"<b': x}`)
	tests := []struct {
		name          string
		desired, live any
		want, wantErr string
	}{
		{name: "is guarded", desired: desired, live: configMap.stored(t, "data: {c: x}"), want: `{"data":{"a\"<b":"x"},"metadata":{"resourceVersion":"7"}}`},
		{name: "needs a version", desired: desired, live: configMap.parse(t, "metadata: {name: a}"), wantErr: "resourceVersion"},
		{name: "which is not zero", desired: desired, live: configMap.parse(t, "metadata: {resourceVersion: '0'}"), wantErr: "resourceVersion"},
		{name: "a part has none", desired: corev1.Container{Image: "b"}, live: corev1.Container{Image: "a"}, want: `{"image":"b"}`},
		{name: "a list has no merge patch", desired: []string{"a"}, live: []string{"b"}, wantErr: "not a JSON object"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			patch, err := specdiff.Patch(tt.desired, tt.live)
			if tt.wantErr != "" {
				require.ErrorContains(t, err, tt.wantErr)
				return
			}
			require.NoError(t, err)
			assert.JSONEq(t, tt.want, string(patch))
		})
	}
}

func TestImmutable(t *testing.T) {
	claim, job, volume := kind("v1", "PersistentVolumeClaim"), kind("batch/v1", "Job"), kind("v1", "PersistentVolume").spec()
	storage := func(size string) string { return "spec: {resources: {requests: {storage: " + size + "}}}" }
	const bound = ", status: {phase: Bound, capacity: {storage: 2Gi}}"
	const selected = "selector: {matchLabels: {app: a}, matchExpressions: [{key: tier, operator: In, values: [a, b]}]}"
	tests := []struct {
		name          string
		in            frame
		desired, live string
		want          bool
	}{
		{"a label that the selector needs", deployment.spec(), "template: {metadata: {labels: {app: b}}}", selected, true},
		{"a label that leaves an expression", deployment.spec(), "template: {metadata: {labels: {tier: c}}}", selected, true},
		{"a label that stays in it", deployment.spec(), "template: {metadata: {labels: {tier: b, other: x}}}", selected, false},
		{"a bound claim grows", claim, storage("3Gi"), storage("2Gi") + bound, false},
		{"a pending one does not", claim, storage("3Gi"), storage("2Gi"), true},
		{"a claim shrinks", claim, storage("1Gi"), storage("2Gi") + bound, true},
		{"a failed expansion is taken back", claim, storage("3Gi"), storage("9Gi") + bound, false},
		{"a claim gets its class once", claim, "spec: {storageClassName: a}", "", false},
		{"a pending claim's attributes", claim, "spec: {volumeAttributesClassName: a}", "", true},
		{"a claim's access modes", claim, "spec: {accessModes: [a]}", "", true},
		{"a volume's source", volume, "nfs: {path: b}", "nfs: {path: a}", true},
		{"a volume's first node affinity", volume, "nodeAffinity: {}, storageClassName: b", "storageClassName: a", false},
		{"a sealed ConfigMap", configMap, "data: {a: b}", "immutable: true", true},
		{"sealing one", configMap, "data: {a: b}, immutable: true", "", false},
		{"a Secret's type", secret, "type: b", "type: a", true},
		{"a Job's template", job, "spec: {template: {spec: {nodeSelector: {a: b}}}}", "", true},
		{"a suspended Job's scheduling", job, "spec: {template: {spec: {affinity: {nodeAffinity: {}}, nodeSelector: {a: b}}}}", "spec: {suspend: true}", false},
		{"not once it has started", job, "spec: {template: {spec: {nodeSelector: {a: b}}}}", "spec: {suspend: true}, status: {startTime: '2026-01-01T00:00:00Z'}", true},
		{"an indexed Job scales", job, "spec: {completions: 2, parallelism: 2}", "spec: {completionMode: Indexed, completions: 1}", false},
		{"a plain one does not", job, "spec: {completions: 2, parallelism: 2}", "spec: {completions: 1}", true},
		{"a pod's env", pod, "containers: [{name: a, env: [{name: A}]}]", "containers: [{name: a}]", true},
		{"a pod's new toleration and nearer deadline", pod, "tolerations: [{key: a}], activeDeadlineSeconds: 5", "activeDeadlineSeconds: 9", false},
		{"a later deadline", pod, "activeDeadlineSeconds: 9", "activeDeadlineSeconds: 5", true},
		{"a gated pod's node selector", pod, "nodeSelector: {a: b}", "schedulingGates: [{name: g}]", false},
		{"a new gate", pod, "schedulingGates: [{name: g}]", "", true},
		{"an address", service, "clusterIP: b", "clusterIP: a", true},
		{"an external name's first address", service, "type: ClusterIP, clusterIP: None", "type: ExternalName", false},
		{"a headless Service's node port", service, "type: NodePort", "clusterIP: None", true},
		{"a second family", service, "ipFamilies: [IPv4, IPv6]", "ipFamilies: [IPv4]", false},
		{"another first family", service, "ipFamilies: [IPv6, IPv4]", "ipFamilies: [IPv4]", true},
		{"another address of the same family", service, "clusterIPs: [10.0.0.2]", "clusterIPs: [10.0.0.1]", true},
		{"a load balancer's class", service, "loadBalancerClass: a", "type: LoadBalancer", true},
		{"a new load balancer's class", service, "type: LoadBalancer, loadBalancerClass: a", "", false},
		{"a health check port", service, "healthCheckNodePort: 2", "healthCheckNodePort: 1", true},
		{"a second family on a single stack", service, "ipFamilies: [IPv6]", "ipFamilies: [IPv4], ipFamilyPolicy: SingleStack", true},
		{"a finalizer on what is being deleted", configMap, "metadata: {finalizers: [a]}", "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}", true},
		{"a node's range", kind("v1", "Node").spec(), "podCIDR: b", "podCIDR: a", true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			diff, err := specdiff.Compare(tt.in.parse(t, tt.desired), tt.in.stored(t, tt.live))
			require.NoError(t, err)
			require.NotEmpty(t, diff)
			assert.Equal(t, tt.want, len(diff.Immutable()) > 0, diff)
		})
	}
}

func TestSkipImmutable(t *testing.T) {
	workload := func(app, image, rest string) string {
		return "selector: {matchLabels: {app: " + app + "}}, template: {metadata: {labels: {app: " + app + "}}, spec: {containers: [{name: c, image: " + image + "}]}}" + rest
	}
	const parallel = ", podManagementPolicy: Parallel"
	opts := options{specdiff.Track("me"), specdiff.SkipImmutable()}
	desired, live := typed.of(t, statefulSet.parse(t, workload("new", "fixed", ""))), typed.of(t, statefulSet.stored(t, workload("old", "broken", parallel)))
	adopt(t, live, live, "me")

	diff, err := specdiff.MergeInto(desired, live, opts...)
	require.NoError(t, err)
	assert.Len(t, diff, 4)
	assert.Equal(t, typed.of(t, statefulSet.stored(t, workload("old", "fixed", parallel))), withoutRecords(live))

	before := live.DeepCopyObject()
	again, err := specdiff.MergeInto(desired, live, opts...)
	require.NoError(t, err)
	assert.Equal(t, diff.Immutable(), again, "what was skipped is still reported, the removal too")
	assert.Equal(t, before, live)
	patch, err := specdiff.Patch(desired, live, opts...)
	require.NoError(t, err)
	assert.Nil(t, patch)

	t.Run("a removed member without a key stays in the record", func(t *testing.T) {
		live := typed.of(t, pod.stored(t, "tolerations: [{key: a}, {key: b}]"))
		adopt(t, live, live, "me")
		for range 2 {
			diff, err := specdiff.MergeInto(typed.of(t, pod.parse(t, "tolerations: [{key: a}]")), live, opts...)
			require.NoError(t, err)
			assert.Len(t, diff.Immutable(), 1)
		}
	})
	t.Run("a refused order stays", func(t *testing.T) {
		live := pod.stored(t, "initContainers: [{name: a}, {name: b}]")
		_, err := specdiff.MergeInto(pod.parse(t, "activeDeadlineSeconds: 5, initContainers: [{name: b}, {name: a}]"), live, specdiff.SkipImmutable())
		require.NoError(t, err)
		assert.Equal(t, pod.stored(t, "activeDeadlineSeconds: 5, initContainers: [{name: a}, {name: b}]"), live)
	})
	t.Run("a mount waits with its claim template", func(t *testing.T) {
		live := statefulSet.stored(t, "template: {spec: {containers: [{name: a, image: old}]}}")
		_, err := specdiff.MergeInto(statefulSet.parse(t, "volumeClaimTemplates: [{metadata: {name: d}}], template: {spec: {containers: [{name: a, image: new, volumeMounts: [{name: d, mountPath: /d}]}]}}"), live, specdiff.SkipImmutable())
		require.NoError(t, err)
		assert.Equal(t, statefulSet.stored(t, "template: {spec: {containers: [{name: a, image: new}]}}"), live)
	})
	t.Run("a Memo does not hide what was skipped", func(t *testing.T) {
		var memo specdiff.Memo
		_, err := memo.Remember(desired, live, opts...)
		require.NoError(t, err)
		remembered, err := specdiff.Compare(desired, live, append(opts, specdiff.Remembering(&memo))...)
		require.NoError(t, err)
		assert.Equal(t, again, remembered)
	})
	t.Run("a removal inside an item stays in the record", func(t *testing.T) {
		live := typed.of(t, pod.stored(t, "containers: [{name: a, ports: [{containerPort: 1}]}]"))
		adopt(t, live, live, "me")
		for range 2 {
			diff, err := specdiff.MergeInto(typed.of(t, pod.parse(t, "containers: [{name: a}]")), live, opts...)
			require.NoError(t, err)
			assert.Len(t, diff.Immutable(), 1)
		}
	})
}
