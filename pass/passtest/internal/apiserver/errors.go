package apiserver

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// NotModelled is the answer to what a real server could do and this one cannot. It carries no status, so that no
// caller takes it for a refusal that Kubernetes would give.
func NotModelled(format string, args ...any) error {
	return fmt.Errorf("passtest does not model %s: %w", fmt.Sprintf(format, args...), errors.ErrUnsupported)
}

func failure(code int32, reason metav1.StatusReason, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}}
}

func resourceOf(kind schema.GroupKind) schema.GroupResource {
	plural, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	return plural.GroupResource()
}

func conflict(key Key, format string, args ...any) error {
	return apierrors.NewConflict(resourceOf(key.Kind), key.Name, fmt.Errorf(format, args...))
}

func forbidden(key Key, format string, args ...any) *apierrors.StatusError {
	return apierrors.NewForbidden(resourceOf(key.Kind), key.Name, fmt.Errorf(format, args...))
}
