package passtest

import (
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/trace"
)

// The users that a test plays. Each part of Kubernetes has its own name, such as "statefulset-controller",
// "garbage-collector" or "kubelet".
const (
	Operator      = "operator"      // calls Send
	Administrator = "administrator" // calls Create, Edit and Delete
)

// A Request is a call as the server sees it.
type Request struct {
	// Call has an Object that states its kind, and is typed if the kind has a Go type. In a hook, that of a Patch is
	// the patched object, and that of a deletion or an eviction is the stored one.
	pass.Call
	User string
	// Old is, in a hook, a copy of the stored object. It is nil for a creation.
	Old pass.Object
	// Err is, in [Cluster.TakeCalls], the server's answer.
	Err error
}

// DryRun reports whether the request only asks what would happen.
func (r Request) DryRun() bool { return r.Verb == pass.TryCreate || r.Verb == pass.TryEvict }

// Writes reports whether the request is neither a Get nor a dry run.
func (r Request) Writes() bool { return r.Verb != pass.Get && !r.DryRun() }

// String has the form "Patch Pod db-0/resize (Reason): Conflict", with only the parts that apply. It shows no value.
func (r Request) String() string { return trace.Describe(r.Call, r.Err) }
