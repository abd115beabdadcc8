package controller

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
)

// isStale says that a write was refused because it rested on an old read. That is routine, and no failure.
func isStale(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

var retrySoon = ctrl.Result{RequeueAfter: time.Second}

// result returns either the error or RequeueAfter, since controller-runtime ignores the second beside the first.
func result(requeue time.Duration, err error) (ctrl.Result, error) {
	switch {
	case isStale(err):
		return retrySoon, nil
	case err != nil:
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: requeue}, nil
}
