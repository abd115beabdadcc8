package controller

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime"
)

// Preview takes the place of Register. It runs the manager for its cache, until it has printed what would happen to each Database.
func (r *Databases) Preview(ctx context.Context, mgr ctrl.Manager, out io.Writer) (err error) {
	if r.Kit, err = controllerruntime.New(mgr, r.options()); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var failed error
	if err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		defer stop()
		failed = r.previewAll(ctx, out)
		return nil
	})); err != nil {
		return err
	}
	err = mgr.Start(ctx)
	return errors.Join(err, failed)
}

func (r *Databases) previewAll(ctx context.Context, out io.Writer) (failed error) {
	var list v1alpha1.DatabaseList
	if err := r.List(ctx, &list); err != nil {
		return err
	}
	name := func(db *v1alpha1.Database) string { return client.ObjectKeyFromObject(db).String() }
	slices.SortFunc(list.Items, func(a, b v1alpha1.Database) int { return strings.Compare(name(&a), name(&b)) })
	for _, db := range list.Items {
		preview, err := r.preview(ctx, &db)
		if err == nil {
			_, err = fmt.Fprintf(out, "%s\n  %s\n", name(&db), strings.ReplaceAll(preview.String(), "\n", "\n  "))
		}
		if err != nil {
			failed = errors.Join(failed, fmt.Errorf("%s: %w", name(&db), err))
		}
	}
	return failed
}

func (r *Databases) preview(ctx context.Context, db *v1alpha1.Database) (pass.Preview, error) {
	desired, err := r.desired(ctx, db)
	if err != nil {
		return pass.Preview{}, err
	}
	return r.Kit.Preview(ctx, children.Request{Owner: db, Children: desired.children})
}
