package cluster

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/examples/operator/send"
	"github.com/reconcilekit/reconcilekit/pass"
)

// Send returns the Send that users copy, for a client that reads from the server and not from a cache.
func Send(ctx context.Context, c client.Client) pass.Send { return send.Client(ctx, c, c) }
