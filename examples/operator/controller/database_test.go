package controller

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/kittest"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

var scheme = runtime.NewScheme()

func init() {
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(v1alpha1.AddToScheme(scheme))
}

var class = &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "ssd"}, AllowVolumeExpansion: ptr.To(true)}

func newDatabase() *v1alpha1.Database {
	return &v1alpha1.Database{
		ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "shop"},
		Spec: v1alpha1.DatabaseSpec{
			Replicas: ptr.To[int32](2), Image: "db:1", Storage: resource.MustParse("1Gi"), StorageClassName: &class.Name, Metrics: true,
		},
	}
}

// reconciler runs the real Reconcile on a cluster in memory.
func reconciler(t *testing.T, c *passtest.Cluster) func() (pass.Outcome, error) {
	r := &Databases{}
	m := kittest.New(t, c, scheme, r.options())
	r.Client, r.Kit = m.Client, m.Kit
	return m.Reconcile(r)
}

// writes returns the operator's writes to others than the Database, since it was last asked.
func writes(c *passtest.Cluster) (lines []string) {
	for _, call := range c.TakeCalls() {
		if _, toOwner := call.Object.(*v1alpha1.Database); call.Writes() && !toOwner {
			lines = append(lines, call.String())
		}
	}
	return lines
}

func TestANewDatabaseGetsItsSetLast(t *testing.T) {
	c := passtest.New(t, scheme, newDatabase(), class)
	require.Equal(t, metav1.ConditionTrue, c.Settle(reconciler(t, c)).Ready.Status)
	created := slices.DeleteFunc(writes(c), func(write string) bool { return !strings.HasPrefix(write, "Create ") })
	require.Equal(t, []string{
		"Create Secret shop-credentials (Created)", "Create ConfigMap shop (Created)", "Create Service shop-peers (Created)",
		"Create Service shop (Created)", "Create Service shop-metrics (Created)", "Create StatefulSet shop (Created)",
	}, created[:6])
}

func TestMetricsAreSwitchedOff(t *testing.T) {
	db := newDatabase()
	c := passtest.New(t, scheme, db, class)
	c.Settle(reconciler(t, c))
	c.TakeCalls()

	c.Edit(db, func() { db.Spec.Metrics = false })
	c.Settle(reconciler(t, c))
	require.Equal(t, []string{"Delete Service shop-metrics (Pruned)"}, writes(c))
}

func TestABadImageSparesThePrimary(t *testing.T) {
	db, primary := newDatabase(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "shop-0"}}
	c := passtest.New(t, scheme, db, class)
	c.Settle(reconciler(t, c))

	c.Invariant(func() error {
		if !c.Get(primary) || primary.DeletionTimestamp != nil {
			return errors.New("the primary is down")
		}
		return nil
	})
	c.Inject(passtest.BrokenImage, "db:2")
	c.Edit(db, func() { db.Spec.Image = "db:2" })
	require.Equal(t, metav1.ConditionFalse, c.Settle(reconciler(t, c)).Ready.Status)

	c.Edit(db, func() { db.Spec.Image = "db:1" })
	require.Equal(t, metav1.ConditionTrue, c.Settle(reconciler(t, c)).Ready.Status)
}

func TestStorageGrowsAcrossStopsAndLags(t *testing.T) {
	passtest.Explore(t, scheme, func(c *passtest.Cluster) {
		c.Settle(reconciler(t, c))
		db := newDatabase()
		c.Edit(db, func() { db.Spec.Storage = resource.MustParse("2Gi") })
		require.Equal(t, metav1.ConditionTrue, c.Settle(reconciler(t, c)).Ready.Status)
		for _, claim := range passtest.List[*corev1.PersistentVolumeClaim](c) {
			require.Equal(t, "2Gi", claim.Status.Capacity.Storage().String())
		}
	}, newDatabase(), class)
}

func TestAMistypedOverrideWritesNothing(t *testing.T) {
	db := newDatabase()
	db.Spec.PodTemplate = &runtime.RawExtension{Raw: []byte(`{"spec": {"containers": "database"}}`)}
	c := passtest.New(t, scheme, db, class)
	outcome, err := reconciler(t, c)()
	require.ErrorIs(t, err, pass.ErrInvalid)
	require.Contains(t, outcome.Ready.Message, "spec.containers")
	require.Empty(t, writes(c))
}

func TestAnOverrideKeepsTheSelectorsLabel(t *testing.T) {
	db := newDatabase()
	db.Spec.PodTemplate = &runtime.RawExtension{Raw: []byte(`{"metadata": {"labels": {"team": "a", "` + v1alpha1.DatabaseLabel + `": "other"}}}`)}
	set, err := statefulSetOf(db)
	require.NoError(t, err)
	require.Equal(t, map[string]string{"team": "a", v1alpha1.DatabaseLabel: "shop"}, set.Spec.Template.Labels)
}
