package pass

import (
	"time"

	"github.com/reconcilekit/reconcilekit/pass/internal/opaque"
)

// Wait is what a hook returns while its work goes on. It is no failure: why goes into Ready, and the pass asks to be
// run again after retryAfter, or after ten seconds if that is not positive. An event may bring the next call sooner. It
// may be wrapped.
//
// A why that changes on every call, as a percentage does, changes Ready as often.
func Wait(why string, retryAfter time.Duration) error {
	return &opaque.Wait{Why: why, RetryAfter: retryAfter}
}
