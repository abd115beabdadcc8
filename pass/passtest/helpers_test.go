package passtest_test

import (
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

const background, orphan, foreground = metav1.DeletePropagationBackground, metav1.DeletePropagationOrphan, metav1.DeletePropagationForeground

func newCluster(t testing.TB, objects ...pass.Object) *passtest.Cluster {
	return passtest.New(t, shop.Scheme, append(objects, shop.NewApp(), shop.Class())...)
}

// running returns the operator of three pods that are ready, and the set that it renders.
func running(t testing.TB, c *passtest.Cluster) (*shop.Operator, *appsv1.StatefulSet) {
	operator := &shop.Operator{Cluster: c, Set: statefulset.Request{Desired: shop.StatefulSet()}}
	require.Equal(t, metav1.ConditionTrue, c.Settle(operator.Reconcile).Ready.Status)
	return operator, operator.Set.Desired
}

// rest runs the controllers with no operator, and leaves the clock alone.
func rest(t testing.TB, c *passtest.Cluster) {
	for steps := 0; c.Step(); steps++ {
		require.Less(t, steps, 1000)
	}
}

// stored returns the server's copy of an object that has to exist.
func stored[T pass.Object](t testing.TB, c *passtest.Cluster, object T) T {
	t.Helper()
	require.True(t, c.Get(object), "%T %s is missing", object, object.GetName())
	return object
}

func pod(name string) *corev1.Pod {
	template := shop.Template("db")
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: shop.Namespace, Name: name, Labels: template.Labels}, Spec: template.Spec}
}

func claim(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: shop.Named(name), Spec: shop.StatefulSet().Spec.VolumeClaimTemplates[0].Spec}
}

func names[T pass.Object](c *passtest.Cluster) (list []string) {
	for _, object := range passtest.List[T](c) {
		list = append(list, object.GetName())
	}
	return list
}

func isReady(pod *corev1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}

// A spy is a test that is expected to fail.
type spy struct {
	testing.TB
	output string
	failed bool
}

func (s *spy) Failed() bool                    { return s.failed }
func (s *spy) Logf(format string, args ...any) { s.output += fmt.Sprintf(format, args...) + "\n" }

func (s *spy) Errorf(format string, args ...any) {
	s.failed = true
	s.Logf(format, args...)
}

func (s *spy) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	runtime.Goexit()
}

// failureOf returns what a test that has to fail prints.
func failureOf(t *testing.T, test func(t testing.TB)) string {
	t.Helper()
	s := &spy{TB: t}
	var done sync.WaitGroup
	done.Go(func() { test(s) })
	done.Wait()
	require.True(t, s.failed, "the test has passed")
	t.Log(s.output)
	return s.output
}
