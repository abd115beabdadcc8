package pass

import "github.com/reconcilekit/reconcilekit/pass/internal/opaque"

// A Keeper is a pass that keeps one child for package pass/children. statefulset.Keeper makes one.
//
// The children's pass still decides when the child's wave has come and when it is pruned. The Keeper makes every
// other write to it, and says whether it is ready.
type Keeper interface{ opaque.Keeper }
