package passtest_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

var ready = pass.Outcome{Ready: metav1.Condition{Status: metav1.ConditionTrue}}

func idle() (pass.Outcome, error) { return pass.Outcome{}, nil }

func TestSettleMovesTheClockToWhatIsDue(t *testing.T) {
	for _, tt := range []struct {
		name    string
		waiting pass.Outcome
		err     error
		lasts   time.Duration
	}{
		{"a poll", pass.Outcome{RequeueAfter: 10 * time.Second}, nil, time.Minute},
		{"one long wait", pass.Outcome{RequeueAfter: 24 * time.Hour}, nil, 24 * time.Hour},
		{"an error that passes", pass.Outcome{}, errors.New("timeout"), 5 * time.Second},
	} {
		t.Run(tt.name, func(t *testing.T) {
			c := newCluster(t)
			end := c.Now().Add(tt.lasts)
			require.Equal(t, ready, c.Settle(func() (pass.Outcome, error) {
				if c.Now().Before(end) {
					return tt.waiting, tt.err
				}
				return ready, nil
			}))
			require.Equal(t, end, c.Now())
		})
	}
}

func TestSettleReturnsAtARestThatIsNotReady(t *testing.T) {
	c := newCluster(t)
	operator, set := running(t, c)
	c.Inject(passtest.BrokenImage, "db:2")
	operator.Edit(func() { shop.SetImage(&set.Spec.Template, "db:2") })
	outcome := c.Settle(operator.Reconcile)
	require.Equal(t, metav1.ConditionFalse, outcome.Ready.Status)
	require.Positive(t, outcome.RequeueAfter)
}

func TestSettleDoesNotRetryAnInvalidRequest(t *testing.T) {
	c := newCluster(t)
	start := c.Now()
	outcome := c.Settle(func() (pass.Outcome, error) { return pass.Reject(nil, errors.New("bad spec")) })
	require.Equal(t, pass.ReasonInvalidRequest, outcome.Ready.Reason)
	require.Equal(t, start, c.Now())
}

func TestSettleFailsOnAnErrorThatStays(t *testing.T) {
	output := failureOf(t, func(t testing.TB) {
		newCluster(t).Settle(func() (pass.Outcome, error) { return pass.Outcome{}, errors.New("no route") })
	})
	require.Contains(t, output, "fails however often it is retried: no route")
}

func TestALargeRolloutIsNoHotLoop(t *testing.T) {
	c := newCluster(t)
	operator, set := running(t, c)
	operator.Edit(func() { *set.Spec.Replicas = 25 })
	c.Settle(operator.Reconcile)
	operator.Edit(func() { shop.SetCPU(&set.Spec.Template, "2") })
	require.Equal(t, metav1.ConditionTrue, c.Settle(operator.Reconcile).Ready.Status)
}

func TestUntilStopsBetweenTwoSteps(t *testing.T) {
	c := newCluster(t)
	operator, set := running(t, c)
	operator.Edit(func() { shop.SetStorage(set, "2Gi") })
	outcome := c.Until(operator.Reconcile, func() bool { return !c.Get(shop.StatefulSet()) })
	require.Equal(t, metav1.ConditionFalse, outcome.Ready.Status)
	require.False(t, c.Get(shop.StatefulSet()))
	require.Len(t, passtest.List[*corev1.Pod](c), 3)
}

func TestABrokenInvariantNamesTheWrite(t *testing.T) {
	output := failureOf(t, func(t testing.TB) {
		c := newCluster(t)
		operator, set := running(t, c)
		c.Invariant(func() error {
			if stored(t, c, pod("db-2")).DeletionTimestamp != nil {
				return errors.New("the primary goes first")
			}
			return nil
		})
		operator.Edit(func() { shop.SetImage(&set.Spec.Template, "db:2") })
		c.Settle(operator.Reconcile)
	})
	require.Regexp(t, `an invariant is broken after Delete Pod db-2 \(\w+\) by operator: the primary goes first`, output)
}

func TestNoFailureShowsASecretsValue(t *testing.T) {
	output := failureOf(t, func(t testing.TB) {
		c, n := newCluster(t, shop.Secret("first"), shop.Config("")), 0
		c.Settle(func() (pass.Outcome, error) {
			n++
			password := fmt.Sprint("hunter", n)
			return pass.Outcome{}, errors.Join(
				c.Send(pass.Call{Verb: pass.Update, Object: shop.Secret(password)}),
				c.Send(pass.Call{Verb: pass.Update, Object: shop.Config("postgres://admin:" + password + "@db")}),
				errors.New("cannot log in with "+password))
		})
	})
	require.Contains(t, output, `"postgres://admin:(hidden)@db"`)
	require.NotContains(t, output, "hunter")
	require.NotContains(t, output, "aHVudGVy")
}

func TestAStoryTakesTheSameStepsEachTime(t *testing.T) {
	tell := func() []pass.Object {
		c := newCluster(t, shop.Deployment(), shop.Job(), shop.Service("web"))
		operator, set := running(t, c)
		operator.Edit(func() { shop.SetStorage(set, "2Gi") })
		c.Settle(operator.Reconcile)
		return passtest.List[pass.Object](c)
	}
	first := tell()
	require.Equal(t, first, tell())
}
