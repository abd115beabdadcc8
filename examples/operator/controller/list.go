package controller

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// listAll fills the lists from the cache, and returns them as a pass takes them.
func listAll(ctx context.Context, cache client.Reader, options []client.ListOption, lists ...client.ObjectList) ([]runtime.Object, error) {
	var live []runtime.Object
	for _, list := range lists {
		if err := cache.List(ctx, list, options...); err != nil {
			return nil, err
		}
		live = append(live, list)
	}
	return live, nil
}
