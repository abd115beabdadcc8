package cluster

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime"
)

// Send returns the wiring's Send, for a client that reads from the server and not from a cache.
func Send(ctx context.Context, c client.Client) pass.Send { return controllerruntime.Send(ctx, c, c) }
