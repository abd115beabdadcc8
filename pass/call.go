package pass

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/internal/enum"
)

// Object has the methods of controller-runtime's client.Object. Typed and unstructured objects both serve.
type Object interface {
	metav1.Object
	runtime.Object
}

// Send makes one call, and decodes the server's answer into Call.Object; Delete and Orphan need no answer. It
// returns the client's error as it is or wrapped with %w, and refuses a Verb that it does not know.
//
// Package pass/controllerruntime has the one for controller-runtime, and examples/operator/send one for client-go's
// dynamic client.
type Send func(Call) error

// A Call is one request to the API server.
type Call struct {
	Verb Verb
	// Object is the body, or the target. It has its apiVersion and kind, and is Send's to change.
	Object Object
	// Subresource is empty or, with Update and Patch, a name such as "resize".
	Subresource string
	// Patch and PatchType go with Patch.
	Patch     []byte
	PatchType types.PatchType
	// Preconditions go with Delete, Orphan, Evict and TryEvict.
	Preconditions metav1.Preconditions
	// Manager is the field manager of a write.
	Manager string
	// Reason, in CamelCase, and Message say why the call is made. They hold no value of a Secret, and so are
	// fit for a log, which Object and Patch are not.
	Reason, Message string
}

// A Verb says what a [Call] does. Dry runs and orphaning are verbs and not options, so that a Send
// cannot overlook them.
type Verb int8

// The zero Verb is none of these.
const (
	Get       Verb = iota + 1 // read from the server, never from a cache
	Create                    // create the object
	TryCreate                 // create it as a dry run
	Update                    // replace it, under its resourceVersion
	Patch                     // apply Call.Patch to it
	Delete                    // delete it under Call.Preconditions, with background propagation
	Orphan                    // delete it under Call.Preconditions, and leave its dependents
	Evict                     // create an Eviction for the pod, under Call.Preconditions
	TryEvict                  // create that Eviction as a dry run
)

var verbNames = []string{"", "Get", "Create", "TryCreate", "Update", "Patch", "Delete", "Orphan", "Evict", "TryEvict"}

func (v Verb) String() string { return enum.Name("Verb", v, verbNames...) }

// MarshalText gives the name of v.
func (v Verb) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads a name that MarshalText gave.
func (v *Verb) UnmarshalText(text []byte) error { return enum.Read("Verb", v, text, verbNames...) }
