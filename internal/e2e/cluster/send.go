package cluster

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/pass"
)

// Send returns the pass.Send of a client that reads from the server and not from a cache.
func Send(ctx context.Context, c client.Client) pass.Send {
	return func(call pass.Call) error {
		writer := client.WithFieldOwner(c, call.Manager)
		switch call.Verb {
		case pass.Get:
			return c.Get(ctx, client.ObjectKeyFromObject(call.Object), call.Object)
		case pass.Create:
			return writer.Create(ctx, call.Object)
		case pass.TryCreate:
			return writer.Create(ctx, call.Object, client.DryRunAll)
		case pass.Update:
			if call.Subresource != "" {
				return writer.SubResource(call.Subresource).Update(ctx, call.Object)
			}
			return writer.Update(ctx, call.Object)
		case pass.Patch:
			patch := client.RawPatch(call.PatchType, call.Patch)
			if call.Subresource != "" {
				return writer.SubResource(call.Subresource).Patch(ctx, call.Object, patch)
			}
			return writer.Patch(ctx, call.Object, patch)
		case pass.Delete:
			return c.Delete(ctx, call.Object, client.Preconditions(call.Preconditions), client.PropagationPolicy(metav1.DeletePropagationBackground))
		case pass.Orphan:
			return c.Delete(ctx, call.Object, client.Preconditions(call.Preconditions), client.PropagationPolicy(metav1.DeletePropagationOrphan))
		}
		return fmt.Errorf("unknown verb %v", call.Verb)
	}
}
