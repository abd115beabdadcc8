// Package opaque has the insides of the values that package pass hands to its callers, and that only the passes open.
package opaque

import "time"

// A Keeper can be made only within this module, by embedding [Seal].
type Keeper interface{ sealed() }

// Seal makes the type that embeds it a [Keeper].
type Seal struct{}

func (Seal) sealed() {}

// Wait is the error of a hook whose work goes on.
type Wait struct {
	Why        string
	RetryAfter time.Duration
}

func (w *Wait) Error() string { return "not yet: " + w.Why }
