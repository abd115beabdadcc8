// Package send has a pass.Send for each of two clients. Copy the file for yours.
package send

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/pass"
)

// Client returns the Send for controller-runtime. server must read past the cache, as a manager's GetAPIReader does.
func Client(ctx context.Context, c client.Client, server client.Reader) pass.Send {
	return func(call pass.Call) error {
		writer, object := client.WithFieldOwner(c, call.Manager), call.Object
		guard := client.Preconditions(call.Preconditions)
		switch call.Verb {
		case pass.Get:
			return server.Get(ctx, client.ObjectKeyFromObject(object), object)
		case pass.Create:
			return writer.Create(ctx, object)
		case pass.TryCreate:
			return writer.Create(ctx, object, client.DryRunAll)
		case pass.Update:
			if call.Subresource != "" {
				return writer.SubResource(call.Subresource).Update(ctx, object)
			}
			return writer.Update(ctx, object)
		case pass.Patch:
			patch := client.RawPatch(call.PatchType, call.Patch)
			if call.Subresource != "" {
				return writer.SubResource(call.Subresource).Patch(ctx, object, patch)
			}
			return writer.Patch(ctx, object, patch)
		case pass.Delete:
			return c.Delete(ctx, object, guard, client.PropagationPolicy(metav1.DeletePropagationBackground))
		case pass.Orphan:
			return c.Delete(ctx, object, guard, client.PropagationPolicy(metav1.DeletePropagationOrphan))
		}
		return fmt.Errorf("unknown verb %v", call.Verb)
	}
}
