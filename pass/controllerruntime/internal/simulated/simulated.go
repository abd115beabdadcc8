// Package simulated is what a Kit and package kittest know of each other.
package simulated

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/pass"
)

// A Client leads to a cluster in memory.
type Client interface{ Simulation() *Cluster }

// A Cluster has what a client's own methods cannot carry.
type Cluster struct {
	// Send keeps a call's reason, which a failing test prints.
	Send    pass.Send
	Live    func() []runtime.Object
	Now     func() time.Time
	Version string
	// Reported is told each outcome that the Kit reports.
	Reported func(pass.Outcome)
}
