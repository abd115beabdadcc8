package controller

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	webv1 "github.com/reconcilekit/reconcilekit/pass/controllerruntime/examples/app/api/v1"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/kittest"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

func TestANewImageRollsOut(t *testing.T) {
	require.NoError(t, webv1.AddToScheme(scheme.Scheme))
	passtest.Explore(t, scheme.Scheme, func(c *passtest.Cluster) {
		m := kittest.New(t, c, scheme.Scheme, options)
		reconcile := m.Reconcile(&AppReconciler{Client: m.Client, Kit: m.Kit})

		app := &webv1.App{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "shop"}, Spec: webv1.AppSpec{Image: "web:1"}}
		c.Create(app)
		c.Settle(reconcile)
		c.Edit(app, func() { app.Spec.Image = "web:2" })
		require.Equal(t, metav1.ConditionTrue, c.Settle(reconcile).Ready.Status)
		require.Equal(t, "web:2", passtest.List[*appsv1.Deployment](c)[0].Spec.Template.Spec.Containers[0].Image)
	})
}
