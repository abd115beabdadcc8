package specdiff_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

// Giving up is always right, so only this test notices a fast path that has stopped being taken.
func TestASettledObjectStaysOnTheFastPath(t *testing.T) {
	const containers = "spec.template.spec.containers"
	tests := []struct {
		name          string
		in            frame
		desired, live string
		ignore        []string
	}{
		{name: "a sidecar first", in: podSpec, desired: "containers: [{name: a, args: [x]}]", live: "containers: [{name: proxy}, {name: a, args: [x]}]"},
		{name: "a defaulted key", in: service, desired: "ports: [{port: 80, nodePort: 0}]", live: "ports: [{port: 1}, {port: 80, protocol: TCP, nodePort: 30001}]"},
		{name: "zeros and spellings", in: container, desired: "tty: false, env: [{name: A, value: ''}], resources: {limits: {cpu: 1000m}}", live: "env: [{name: A}], resources: {limits: {cpu: '1'}}"},
		{name: "members without keys", in: podSpec, desired: "tolerations: [{key: a}], volumes: [{name: v, emptyDir: {}}]", live: "tolerations: [{key: a, operator: Equal}], volumes: [{name: v, emptyDir: {}}]"},
		{name: "a set and a status", in: deployment, desired: "metadata: {finalizers: [b]}, status: {replicas: 1}", live: "metadata: {finalizers: [a, b]}"},
		{name: "an ignored field", in: deployment.spec(), desired: "replicas: 1", live: "replicas: 4", ignore: []string{"spec.replicas"}},
		{name: "an ignored key", in: configMap, desired: "data: {a: x, b: x}", live: "data: {a: z, b: x}", ignore: []string{"data.a"}},
		{name: "an ignored item", in: container, desired: "image: a, env: [{name: A}]", live: "image: b, env: [{name: B}]", ignore: []string{containers + "[name=app].env[name=A]", containers + "[*].image"}},
	}
	for _, tt := range tests {
		for _, f := range []form{typed, untyped} {
			t.Run(tt.name+"/"+string(f), func(t *testing.T) {
				desired, live, ignore := f.of(t, tt.in.parse(t, tt.desired)), f.of(t, tt.in.stored(t, tt.live)), specdiff.Ignore(tt.ignore...)
				assert.True(t, specdiff.SurelyMatches(desired, live, ignore))
				adopt(t, desired, live, "me", ignore)
				assert.True(t, specdiff.SurelyMatches(desired, live, ignore, specdiff.Track("me")))
			})
		}
	}
}

func TestTheFastPathGivesUpWhereItCouldBeWrong(t *testing.T) {
	const tolerations = "spec.template.spec.tolerations"
	runRows(t, []row{
		{name: "an alias that the name outranks", in: podSpec, desired: "serviceAccount: a", live: "serviceAccount: a, serviceAccountName: b", want: []string{`serviceAccountName: "b" -> "a"`}},
		{
			name: "an ignored member beside a foreign one", in: podSpec, opts: options{specdiff.Ignore(tolerations + "[key=a]")}, desired: "tolerations: [{key: a}]", live: "tolerations: [{key: b}]",
			want: []string{`tolerations[0]: remove {"key":"b"}`},
		},
		{name: "a key with the separator in it", in: podSpec, earlier: was(""), desired: "topologySpreadConstraints: [{topologyKey: 'a|b'}]", live: "topologySpreadConstraints: [{topologyKey: 'a|b'}]", want: []string{"record"}},
	})
	for name, content := range map[string]object{"a list for a map": {"data": []any{}}, "a map for a list": {"metadata": object{"finalizers": object{}}}, "no number": {"x": math.Inf(1)}} {
		t.Run(name, func(t *testing.T) {
			content["apiVersion"], content["kind"] = "v1", "ConfigMap"
			_, err := specdiff.Matches(content, content)
			require.Error(t, err)
		})
	}
}
