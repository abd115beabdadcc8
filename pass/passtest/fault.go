package passtest

import (
	"github.com/reconcilekit/reconcilekit/internal/enum"
)

// A Fault is something that [Cluster.Inject] makes go wrong.
type Fault int8

// The faults of a pod, of an image and of a claim. The zero Fault is none of them.
const (
	Unready          Fault = iota + 1 // the pod runs, and is not ready
	Unschedulable                     // the pod gets no node
	KeepsRunning                      // the pod does not end: a Job's does not complete, and a deleted one stays
	InfeasibleResize                  // the pod's node can never hold its new size
	DeferredResize                    // the pod's node has no room for its new size now

	BrokenImage   // the image cannot be pulled; containers that run already go on
	CrashingImage // the image's containers exit with an error, also those that run already

	UnboundClaim      // the claim gets no volume
	StalledGrowth     // the claim's volume does not finish growing
	StalledFileSystem // the claim's volume grows, and its file system does not
)

var faultNames = []string{
	"", "Unready", "Unschedulable", "KeepsRunning", "InfeasibleResize", "DeferredResize", "BrokenImage", "CrashingImage",
	"UnboundClaim", "StalledGrowth", "StalledFileSystem",
}

func (f Fault) String() string { return enum.Name("Fault", f, faultNames...) }

// MarshalText gives the name of f.
func (f Fault) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText reads a name that MarshalText gave.
func (f *Fault) UnmarshalText(text []byte) error { return enum.Read("Fault", f, text, faultNames...) }
