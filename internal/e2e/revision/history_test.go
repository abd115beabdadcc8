package revision_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/revision"
)

func TestServerAcceptsPatchesOfStoredData(t *testing.T) {
	t.Parallel()
	type awkward struct {
		Z    string          `json:"z"`
		A    float64         `json:"a"`
		Big  int64           `json:"big"`
		Free json.RawMessage `json:"free"`
	}
	for name, template := range map[string]any{
		"a pod template": bareTemplate(),
		"unsorted keys, HTML and odd numbers": awkward{
			Z: "a < b && c > \"é\u2028\b\"", A: 1e21, Big: 1<<63 - 1,
			Free: json.RawMessage(`{ "y": 1.0, "x": [1e2, -0.0, 0.10, 1e20, null, "\u0041\/"], "w": null }`),
		},
		"no object at all": []string{"v1.34.3"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOperator(t, strings.Repeat("long.", 50)+"db")
			created := o.sync(t, template).Steps[0].Revision
			for i, patch := range []struct {
				kind types.PatchType
				text string
			}{
				{types.MergePatchType, `{"revision":%d}`},
				{types.StrategicMergePatchType, `{"revision":%d}`},
				{types.JSONPatchType, `[{"op":"replace","path":"/revision","value":%d}]`},
				{types.ApplyPatchType, `{"apiVersion":"apps/v1","kind":"ControllerRevision","revision":%d}`},
			} {
				options := []client.PatchOption{client.FieldOwner("test")}
				if patch.kind == types.ApplyPatchType {
					options = append(options, client.ForceOwnership)
				}
				raw := client.RawPatch(patch.kind, fmt.Appendf(nil, patch.text, i+2))
				require.NoError(t, o.Client.Patch(t.Context(), created, raw, options...), patch.kind)
			}
			require.NoError(t, o.Client.Update(t.Context(), created))
			require.Empty(t, o.sync(t, template).Steps)
		})
	}
}

func TestLifeOfAHistory(t *testing.T) {
	t.Parallel()
	o := newOperator(t, "db")
	o.history.Limit = ptr.To[int32](1)
	a := o.sync(t, "a")
	o.sync(t, "b")

	t.Log("a pass that has not seen a rollback cannot delete the revision that it revived")
	stale := o.decide(t, "c")
	require.Equal(t, []revision.Action{revision.Create, revision.Delete}, actions(stale))
	back := o.sync(t, "a")
	require.Equal(t, []revision.Action{revision.Renumber}, actions(back))
	require.Equal(t, a.Update, back.Update)
	require.True(t, apierrors.IsConflict(o.send(t, stale.Steps[1])))

	t.Log("a pass that has not seen a creation repeats it under the same name")
	stale = o.decide(t, "c")
	require.Equal(t, []revision.Action{revision.Create, revision.Delete}, actions(o.sync(t, "c")))
	require.True(t, apierrors.IsAlreadyExists(o.send(t, stale.Steps[0])))
	require.Len(t, o.revisions(t), 2)

	t.Log("a name that something else holds is passed over")
	squatter := o.decide(t, "d").Steps[0].Revision
	squatter.Labels, squatter.OwnerReferences, squatter.Data.Raw = nil, nil, []byte(`{"other":true}`)
	require.NoError(t, o.Client.Create(t.Context(), squatter))
	require.NotEqual(t, squatter.Name, o.sync(t, "d").Update)
}
