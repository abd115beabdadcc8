package specdiff_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// Each rule is about the field a. It stands on that field or on its parent.
var transitionRules = []struct{ name, onField, onParent string }{
	{name: "the usual rule", onField: "self == oldSelf"},
	{name: "once it has a size", onField: "oldSelf.size() == 0 || self == oldSelf"},
	{name: "the whole parent", onParent: "self == oldSelf"},
	{name: "from its parent", onParent: "self.a == oldSelf.a"},
	{name: "once it is set", onParent: "!has(oldSelf.a) || self.a == oldSelf.a"},
	{name: "once it is set, spelled out", onParent: "!has(oldSelf.a) || has(self.a) && self.a == oldSelf.a"},
	{name: "once it is set, as a condition", onParent: "has(oldSelf.a) ? self.a == oldSelf.a : true"},
	{name: "while it is set", onParent: "!has(oldSelf.a) || !has(self.a) || self.a == oldSelf.a"},
	{name: "it may only go", onParent: "!has(self.a) || self.a == oldSelf.a"},
	{name: "it has to stay", onParent: "!has(oldSelf.a) || has(self.a)"},
	{name: "it can neither come nor go", onParent: "has(self.a) == has(oldSelf.a)"},
	{name: "set or not, by the new value", onParent: "has(self.a) ? self.a == oldSelf.a : !has(oldSelf.a)"},
	{name: "set or not, by the old value", onParent: "has(oldSelf.a) ? self.a == oldSelf.a : !has(self.a)"},
	{name: "set or not, as alternatives", onParent: "!has(self.a) && !has(oldSelf.a) || self.a == oldSelf.a"},
}

// The values are JSON, and "" leaves the field out.
var transitionTypes = []struct {
	name, schema string
	values       []string
}{
	{"string", "type: string, maxLength: 9", []string{``, `""`, `"x"`, `"y"`}},
	{"default", "type: string, maxLength: 9, default: x", []string{``, `"x"`, `"y"`}},
	{"list", "type: array, maxItems: 9, items: {type: integer}", []string{``, `[]`, `[1]`, `[1,2]`}},
	{"set", "type: array, maxItems: 9, items: {type: integer}, x-kubernetes-list-type: set", []string{``, `[]`, `[1]`, `[1,2]`}},
	{"map", "type: object, maxProperties: 9, additionalProperties: {type: integer}", []string{``, `{}`, `{"k":1}`, `{"k":2}`, `{"k":1,"l":1}`}},
}

func transitionField(rule, kind int) string { return fmt.Sprintf("r%dt%d", rule, kind) }

func latchCRD() string {
	validation := func(rule string) string {
		if rule == "" {
			return ""
		}
		return fmt.Sprintf(", x-kubernetes-validations: [{rule: %q}]", rule)
	}
	crd := `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: latches.specdiff.example.com}
spec:
  group: specdiff.example.com
  names: {kind: Latch, plural: latches}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
`
	for r, rule := range transitionRules {
		for k, kind := range transitionTypes {
			crd += fmt.Sprintf("          %s: {type: object, properties: {b: {type: boolean}, a: {%s%s}}%s}\n",
				transitionField(r, k), kind.schema, validation(rule.onField), validation(rule.onParent))
		}
	}
	return crd
}

func TestImmutableIsWhatTheServersRulesRefuse(t *testing.T) {
	c, crd := cluster.Shared(t), latchCRD()
	install(t, c, crd, "LatchList")
	namespace, opts := c.Namespace(t), []specdiff.Option{specdiff.Track("test"), specdiff.Schema([]byte(crd))}
	latch := func(name, field, value string) *unstructured.Unstructured {
		if value != "" {
			value = `,"a":` + value
		}
		u := &unstructured.Unstructured{}
		require.NoError(t, json.Unmarshal(fmt.Appendf(nil,
			`{"apiVersion":"specdiff.example.com/v1","kind":"Latch","metadata":{"namespace":%q,"name":%q},%q:{"b":true%s}}`,
			namespace, name, field, value), u))
		return u
	}
	updates, refusals := 0, 0
	for r, rule := range transitionRules {
		for k, kind := range transitionTypes {
			t.Run(rule.name+"/"+kind.name, func(t *testing.T) {
				for i, from := range kind.values {
					field := transitionField(r, k)
					name, stored := fmt.Sprint(field, "-", i), &unstructured.Unstructured{}
					_, err := specdiff.MergeInto(latch(name, field, from), stored, opts...)
					require.NoError(t, err)
					require.NoError(t, c.Client.Create(t.Context(), stored))
					for _, to := range kind.values {
						live := stored.DeepCopy()
						diff, err := specdiff.MergeInto(latch(name, field, to), live, opts...)
						require.NoError(t, err)
						if len(diff) == 0 {
							continue // nothing would be sent
						}
						err = c.Client.Update(t.Context(), live, client.DryRunAll)
						require.True(t, err == nil || apierrors.IsInvalid(err), err)
						assert.Equal(t, err != nil, len(diff.Immutable()) > 0, "from %q to %q: %v; the server: %v", from, to, diff, err)
						updates++
						if err != nil {
							refusals++
						}
					}
				}
			})
		}
	}
	t.Logf("%d updates, of which the server refuses %d", updates, refusals)
}
