package ephemeral

import (
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconcilekit/reconcilekit/internal/refusal"
)

// AfterCreate returns what becomes of s once creating its claim has returned err, which may be nil or wrapped.
// A step whose action is not [Create] stays as it is. For a claim from [ClaimFor], call it on
// Step{Action: Create, ClaimName: claim.Name}.
func (s Step) AfterCreate(err error) Step {
	if s.Action != Create {
		s.Claim = s.Claim.DeepCopy()
		return s
	}
	if err == nil {
		return s.because(ReasonClaimCreated, "was created")
	}
	return s.because(whyRefused(err), "could not be created: "+clause(err))
}

// whyRefused classifies an error from creating a claim.
func whyRefused(err error) Reason {
	switch {
	case apierrors.IsAlreadyExists(err):
		return ReasonAlreadyExists
	case refusal.NamespaceTerminating.In(err), refusal.NamespaceGone.In(err):
		return ReasonNamespaceTerminating
	case refusal.QuotaExceeded.In(err):
		return ReasonQuotaExceeded
	case refusal.QuotaUncounted.In(err):
		return ReasonCreateFailed
	case apierrors.IsForbidden(err), refusal.Admission.In(err):
		// Webhooks and policies choose their own status codes, Invalid among them, and can change their minds.
		return ReasonForbidden
	case apierrors.IsInvalid(err):
		return ReasonInvalidTemplate
	}
	return ReasonCreateFailed
}

// clause returns the text of err for the end of a sentence.
func clause(err error) string {
	return strings.TrimRight(err.Error(), ". \n")
}
