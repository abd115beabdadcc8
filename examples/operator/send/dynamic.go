// Package send has the pass.Send for client-go's dynamic client, to be copied. That for controller-runtime is in
// package pass/controllerruntime.
package send

import (
	"context"
	"fmt"
	"reflect"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"

	"github.com/reconcilekit/reconcilekit/pass"
)

// Dynamic returns the Send for client-go's dynamic client. It serves typed objects too.
func Dynamic(ctx context.Context, c dynamic.Interface, mapper meta.RESTMapper) pass.Send {
	return func(call pass.Call) error {
		kind := call.Object.GetObjectKind().GroupVersionKind()
		mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			return err
		}
		var resource dynamic.ResourceInterface = c.Resource(mapping.Resource)
		if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
			resource = c.Resource(mapping.Resource).Namespace(call.Object.GetNamespace())
		}
		answer, err := request(ctx, resource, call)
		if err != nil || answer == nil {
			return err
		}
		reflect.ValueOf(call.Object).Elem().SetZero() // or what the server has dropped could stay
		return runtime.DefaultUnstructuredConverter.FromUnstructured(answer.Object, call.Object)
	}
}

func request(ctx context.Context, resource dynamic.ResourceInterface, call pass.Call) (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(call.Object)
	if err != nil {
		return nil, err
	}
	body, name := &unstructured.Unstructured{Object: content}, call.Object.GetName()
	var subresource []string
	if call.Subresource != "" {
		subresource = []string{call.Subresource}
	}
	remove := func(policy metav1.DeletionPropagation) error {
		return resource.Delete(ctx, name, metav1.DeleteOptions{Preconditions: &call.Preconditions, PropagationPolicy: &policy})
	}
	evict := func(dryRun ...string) error {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&policyv1.Eviction{
			TypeMeta: metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"}, ObjectMeta: metav1.ObjectMeta{Name: name},
			DeleteOptions: &metav1.DeleteOptions{Preconditions: &call.Preconditions},
		})
		if err == nil {
			_, err = resource.Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{DryRun: dryRun}, "eviction")
		}
		return err
	}
	switch call.Verb {
	case pass.Get:
		return resource.Get(ctx, name, metav1.GetOptions{})
	case pass.Create:
		return resource.Create(ctx, body, metav1.CreateOptions{FieldManager: call.Manager})
	case pass.TryCreate:
		return resource.Create(ctx, body, metav1.CreateOptions{FieldManager: call.Manager, DryRun: []string{metav1.DryRunAll}})
	case pass.Update:
		return resource.Update(ctx, body, metav1.UpdateOptions{FieldManager: call.Manager}, subresource...)
	case pass.Patch:
		return resource.Patch(ctx, name, call.PatchType, call.Patch, metav1.PatchOptions{FieldManager: call.Manager}, subresource...)
	case pass.Delete:
		return nil, remove(metav1.DeletePropagationBackground)
	case pass.Orphan:
		return nil, remove(metav1.DeletePropagationOrphan)
	case pass.Evict:
		return nil, evict()
	case pass.TryEvict:
		return nil, evict(metav1.DryRunAll)
	}
	return nil, fmt.Errorf("unknown verb %v", call.Verb)
}
