// Package stories is one suite for the passes that runs on two clusters: on passtest in this package's tests, and on a
// real API server with its controllers in internal/e2e/stories. Each story asserts its own end, and both clusters have
// to produce the same text of that end, which is in testdata/ends.txt.
package stories

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

// A Cluster is what one story needs of Kubernetes. It has shop's App and its StorageClass. The methods that
// passtest.Cluster has too mean the same.
type Cluster interface {
	// Namespace makes a new one, and returns its name.
	Namespace() string
	// Objects returns what the server has in the story's namespaces, and those without a namespace.
	Objects() []pass.Object

	Send(pass.Call) error
	Get(pass.Object) bool
	Create(pass.Object)
	Edit(object pass.Object, edit func())
	Delete(pass.Object, metav1.DeletionPropagation)

	Now() time.Time
	Advance(time.Duration)
	Inject(fault passtest.Fault, name string) (mend func())
	Mutate(Webhook) (remove func())
	Validate(Policy) (remove func())

	// Settle reconciles until the operator and the controllers are at rest. The test fails unless done then holds.
	Settle(reconcile Reconcile, done func() bool)
	// Until reconciles until reached holds.
	Until(reconcile Reconcile, reached func() bool)
	// Await runs the controllers alone until reached holds, and Rest until they have nothing to do.
	Await(reached func() bool)
	Rest()
}

// Reconcile is one run of the operator.
type Reconcile = func() (pass.Outcome, error)

// A Webhook changes the pod template of each StatefulSet and Deployment that is created.
type Webhook struct {
	OnUpdate bool // and of each that is updated
	// Mutate may be called from another goroutine.
	Mutate func(*corev1.PodTemplateSpec)
}

// A Policy is a ValidatingAdmissionPolicy for a resource of the core group.
type Policy struct {
	Kind, Resource string
	OnUpdate       bool // it judges updates in place of creations
	// Expression and Allows say the same, in CEL and in Go.
	Expression string
	Allows     func(pass.Object) bool
}
