package docs_test

// The code of the guide to moving an operator.

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// A setBuilder is of the kind that controllerutil.CreateOrUpdate invites. It annotates the claims only at creation.
type setBuilder struct{ team, image string }

func (b setBuilder) Build() *appsv1.StatefulSet {
	set := shop.StatefulSet()
	set.Spec.VolumeClaimTemplates[0].Annotations = map[string]string{"team": b.team}
	return set
}

func (b setBuilder) Update(set *appsv1.StatefulSet) { shop.SetImage(&set.Spec.Template, b.image) }

func TestAMovedOperatorRestartsNothing(t *testing.T) {
	for name, row := range map[string]struct {
		image    string
		replaced bool
	}{
		"a field that was set only at creation differs": {image: "db:1"},
		"an edit still rolls":                           {image: "db:2", replaced: true},
	} {
		t.Run(name, func(t *testing.T) {
			c, app := passtest.New(t, shop.Scheme, shop.Class()), shop.NewApp()
			c.Create(app)
			old := setBuilder{team: "first", image: "db:1"}.Build()
			old.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(app, app.GroupVersionKind())}
			c.Create(old)
			c.Settle(func() (pass.Outcome, error) { return pass.Outcome{}, nil })
			before := passtest.List[*corev1.Pod](c)
			require.Len(t, before, 3)

			builder, last := setBuilder{team: "second", image: row.image}, metav1.Condition{}
			c.Settle(func() (pass.Outcome, error) {
				set := builder.Build()
				builder.Update(set)
				child := children.Child{
					Desired: set, Keeper: statefulset.Keeper(statefulset.Request{}, nil),
					Options: []specdiff.Option{specdiff.Ignore("spec.volumeClaimTemplates[*].metadata.annotations")},
				}
				result, err := children.Run(children.Request{
					Owner: app, Scheme: shop.Scheme, Manager: shop.Manager, Now: c.Now(), Live: c.Live(),
					Children: []children.Child{child}, LastReady: &last,
				}, c.Send)
				last = result.Ready
				return result.Outcome, err
			})

			assert.Equal(t, metav1.ConditionTrue, last.Status, last.Message)
			for i, pod := range passtest.List[*corev1.Pod](c) {
				assert.Equal(t, row.replaced, pod.UID != before[i].UID, pod.Name)
			}
		})
	}
}
