package kittest

// This file turns a client's writes into the calls that a cluster takes.

import (
	"context"
	"errors"
	"fmt"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/internal/simulated"
)

type simulatedClient struct {
	client.Client
	cluster *simulated.Cluster
}

func (c simulatedClient) Simulation() *simulated.Cluster { return c.cluster }

func unsupported(what string) error {
	return fmt.Errorf("kittest: %s: %w", what, errors.ErrUnsupported)
}

// newClient intercepts every request of a fake client. So it keeps compiling when client.Client gains a method.
func newClient(cache *cache, manager string, cluster *simulated.Cluster) client.Client {
	w := writer{cluster.Send, manager}
	return simulatedClient{cluster: cluster, Client: interceptor.NewClient(fake.NewClientBuilder().WithScheme(cache.scheme).Build(), interceptor.Funcs{
		Get: func(ctx context.Context, _ client.WithWatch, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
			return cache.Get(ctx, key, object, options...)
		},
		List: func(ctx context.Context, _ client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			return cache.List(ctx, list, options...)
		},
		Create: func(_ context.Context, _ client.WithWatch, object client.Object, options ...client.CreateOption) error {
			return w.do(pass.Call{Verb: pass.Create, Object: object}, (&client.CreateOptions{}).ApplyOptions(options).DryRun)
		},
		Update: func(_ context.Context, _ client.WithWatch, object client.Object, options ...client.UpdateOption) error {
			return w.do(pass.Call{Verb: pass.Update, Object: object}, (&client.UpdateOptions{}).ApplyOptions(options).DryRun)
		},
		Patch: func(_ context.Context, _ client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
			return w.patch("", object, patch, (&client.PatchOptions{}).ApplyOptions(options).DryRun)
		},
		Delete: func(_ context.Context, _ client.WithWatch, object client.Object, options ...client.DeleteOption) error {
			return w.delete(object, (&client.DeleteOptions{}).ApplyOptions(options))
		},
		SubResourceCreate: func(_ context.Context, _ client.Client, name string, object, body client.Object, options ...client.SubResourceCreateOption) error {
			return w.evict(name, object, body, (&client.SubResourceCreateOptions{}).ApplyOptions(options).DryRun)
		},
		SubResourceUpdate: func(_ context.Context, _ client.Client, name string, object client.Object, options ...client.SubResourceUpdateOption) error {
			return w.do(pass.Call{Verb: pass.Update, Object: object, Subresource: name}, (&client.SubResourceUpdateOptions{}).ApplyOptions(options).DryRun)
		},
		SubResourcePatch: func(_ context.Context, _ client.Client, name string, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
			return w.patch(name, object, patch, (&client.SubResourcePatchOptions{}).ApplyOptions(options).DryRun)
		},
		DeleteAllOf: func(context.Context, client.WithWatch, client.Object, ...client.DeleteAllOfOption) error {
			return unsupported("DeleteAllOf")
		},
		Apply: func(context.Context, client.WithWatch, runtime.ApplyConfiguration, ...client.ApplyOption) error {
			return unsupported("server-side apply")
		},
		SubResourceApply: func(context.Context, client.Client, string, runtime.ApplyConfiguration, ...client.SubResourceApplyOption) error {
			return unsupported("server-side apply")
		},
		SubResourceGet: func(_ context.Context, _ client.Client, name string, _, _ client.Object, _ ...client.SubResourceGetOption) error {
			return unsupported("a read of " + name)
		},
	})}
}

type writer struct {
	send    pass.Send
	manager string
}

var dryRuns = map[pass.Verb]pass.Verb{pass.Create: pass.TryCreate, pass.Evict: pass.TryEvict}

func (w writer) do(call pass.Call, dryRun []string) error {
	if len(dryRun) > 0 {
		verb, modelled := dryRuns[call.Verb]
		if !modelled {
			return unsupported("a dry run of " + call.Verb.String())
		}
		call.Verb = verb
	}
	call.Manager, call.Reason = w.manager, "Client"
	return w.send(call)
}

func (w writer) patch(subresource string, object client.Object, patch client.Patch, dryRun []string) error {
	data, err := patch.Data(object)
	if err != nil {
		return err
	}
	return w.do(pass.Call{Verb: pass.Patch, Object: object, Subresource: subresource, Patch: data, PatchType: patch.Type()}, dryRun)
}

func (w writer) delete(object client.Object, options *client.DeleteOptions) error {
	call := pass.Call{Verb: pass.Delete, Object: object.DeepCopyObject().(client.Object), Preconditions: ptr.Deref(options.Preconditions, metav1.Preconditions{})}
	switch ptr.Deref(options.PropagationPolicy, "") {
	case metav1.DeletePropagationOrphan:
		call.Verb = pass.Orphan
	case metav1.DeletePropagationForeground:
		return unsupported("a deletion in the foreground")
	}
	return w.do(call, options.DryRun)
}

func (w writer) evict(subresource string, pod, body client.Object, dryRun []string) error {
	eviction, is := body.(*policyv1.Eviction)
	if !is {
		return unsupported("a creation of " + subresource)
	}
	options := ptr.Deref(eviction.DeleteOptions, metav1.DeleteOptions{})
	call := pass.Call{Verb: pass.Evict, Object: pod.DeepCopyObject().(client.Object), Preconditions: ptr.Deref(options.Preconditions, metav1.Preconditions{})}
	return w.do(call, append(dryRun, options.DryRun...))
}
