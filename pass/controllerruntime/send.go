package controllerruntime

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/reconcilekit/reconcilekit/pass"
)

// Send returns the [pass.Send] for those who wire a pass themselves. server must read past the cache, as a manager's
// GetAPIReader does.
//
// It logs each write and its reason through the context's logger, and at V(1) also reads and dry runs.
func Send(ctx context.Context, c client.Client, server client.Reader) pass.Send {
	return logged(ctx, func(call pass.Call) error {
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
		case pass.Evict:
			return evict(ctx, c, call)
		case pass.TryEvict:
			return evict(ctx, c, call, client.DryRunAll)
		}
		return fmt.Errorf("unknown verb %v", call.Verb)
	})
}

func evict(ctx context.Context, c client.Client, call pass.Call, options ...client.SubResourceCreateOption) error {
	name := metav1.ObjectMeta{Namespace: call.Object.GetNamespace(), Name: call.Object.GetName()}
	eviction := &policyv1.Eviction{ObjectMeta: name, DeleteOptions: &metav1.DeleteOptions{Preconditions: &call.Preconditions}}
	return c.SubResource("eviction").Create(ctx, &corev1.Pod{ObjectMeta: name}, eviction, options...)
}

// logged gives only the kind of an error, since its text may quote a Secret.
func logged(ctx context.Context, send pass.Send) pass.Send {
	return func(call pass.Call) error {
		logger := log.FromContext(ctx)
		if !writes(call.Verb) {
			logger = logger.V(1)
		}
		if !logger.Enabled() {
			return send(call)
		}
		values := []any{"kind", call.Object.GetObjectKind().GroupVersionKind().Kind, "object", client.ObjectKeyFromObject(call.Object).String()}
		if call.Subresource != "" {
			values = append(values, "subresource", call.Subresource)
		}
		values = append(values, "reason", call.Reason, "message", call.Message)
		err := send(call)
		if err != nil {
			values = append(values, "failed", cmp.Or(string(apierrors.ReasonForError(err)), "Unknown"))
		}
		logger.Info(call.Verb.String(), values...)
		return err
	}
}

func writes(verb pass.Verb) bool {
	return verb != pass.Get && verb != pass.TryCreate && verb != pass.TryEvict
}
