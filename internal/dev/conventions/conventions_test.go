// Package conventions_test holds several packages to a rule that they share.
package conventions_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/capacity"
	"github.com/reconcilekit/reconcilekit/ephemeral"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/resize"
	"github.com/reconcilekit/reconcilekit/revision"
	"github.com/reconcilekit/reconcilekit/revision/rollout"
	"github.com/reconcilekit/reconcilekit/specdiff"
	"github.com/reconcilekit/reconcilekit/specdiff/health"
	"github.com/reconcilekit/reconcilekit/specdiff/ownership"
)

func TestEnumsReadTheirNamesBack(t *testing.T) {
	readsBack(t, capacity.Measured)
	readsBack(t, ephemeral.Nothing)
	readsBack(t, ephemeral.Unmounted)
	readsBack(t, resize.Nothing)
	readsBack(t, resize.Done)
	readsBack(t, resize.Recreate)
	readsBack(t, revision.Delete)
	readsBack(t, rollout.Delete)
	readsBack(t, rollout.Blocked)
	readsBack(t, rollout.Anonymous)
	readsBack(t, specdiff.Kind(2))
	readsBack(t, health.State(2))
	readsBack(t, pass.Patch)
}

// readsBack takes every value up to last through JSON.
func readsBack[E ~int8](t *testing.T, last E) {
	t.Run(fmt.Sprintf("%T", last), func(t *testing.T) {
		for value := range last + 1 {
			text, err := json.Marshal(value)
			require.NoError(t, err)
			require.Equal(t, fmt.Sprintf("%q", fmt.Sprint(value)), string(text))
			read := E(-1)
			require.NoError(t, json.Unmarshal(text, &read))
			require.Equal(t, value, read)
		}
		require.Error(t, json.Unmarshal([]byte(`"Nonsense"`), new(E)))
	})
}

func TestErrorsRepeatLittleOfTheirInput(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	owner := &metav1.ObjectMeta{Name: "db", Namespace: "a", UID: "1"}
	object := map[string]string{"a": "b"}
	cover := func(c revision.Change) error {
		c.Current, c.Desired = object, object
		return errorOf(revision.Cover(c))
	}
	for name, err := range map[string]error{
		"FeaturesOf":         errorOf(resize.FeaturesOf(long)),
		"Cover, a path":      cover(revision.Change{Only: []string{long}}),
		"Cover, a type":      cover(revision.Change{Offers: []revision.Offer{{Patch: []byte("{}"), PatchType: types.PatchType(long)}}}),
		"Cover, a patch":     cover(revision.Change{Offers: []revision.Offer{{Patch: []byte(`[{"op":"remove","path":"/` + long + `"}]`)}}}),
		"Sync":               errorOf(revision.Sync(revision.History{Owner: owner, OwnerKind: corev1.SchemeGroupVersion.WithKind("Pod"), Namespace: long, Template: object})),
		"Move":               errorOf(ownership.Move(owner, "a", "b", long)),
		"Owners":             errorOf(ownership.Owners(owner, long)),
		"Claim":              errorOf(ephemeral.Claim(&corev1.Pod{ObjectMeta: *owner}, long)),
		"Requests":           errorOf(capacity.Requests(&corev1.PodSpec{RuntimeClassName: &long}, capacity.Admission{})),
		"Mode.UnmarshalText": new(rollout.Mode).UnmarshalText([]byte(long)),
	} {
		t.Run(name, func(t *testing.T) {
			require.ErrorAs(t, err, new(*field.Error))
			require.Less(t, len(err.Error()), 1024)
			require.Contains(t, err.Error(), "xx ... xx")
		})
	}
}

func errorOf[T any](_ T, err error) error { return err }
