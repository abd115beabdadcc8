package pass_test

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
)

// Two passes for one owner give one condition and one time to come back.
func ExampleJoin() {
	services := pass.Outcome{Ready: metav1.Condition{Type: "Ready", Status: "True", Reason: "Ready"}}
	database := pass.Outcome{Ready: metav1.Condition{Type: "Ready", Status: "False", Reason: "Rolling"}, RequeueAfter: time.Minute}

	outcome := pass.Join(services, database)
	fmt.Println(outcome.Ready.Status, outcome.Ready.Reason, outcome.RequeueAfter)
	// Output: False Rolling 1m0s
}
