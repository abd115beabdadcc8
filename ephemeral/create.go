package ephemeral

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
	return s.because(refusal(err), "could not be created: "+clause(err))
}

// refusal classifies an error from creating a claim. Quota and admission have no status reasons of their own,
// so only the server's words tell them apart.
func refusal(err error) Reason {
	says := func(words string) bool { return strings.Contains(err.Error(), words) }
	switch {
	case apierrors.IsAlreadyExists(err):
		return ReasonAlreadyExists
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause), apierrors.IsNotFound(err) && says(`namespaces "`):
		return ReasonNamespaceTerminating
	case apierrors.IsForbidden(err) && says("exceeded quota"):
		return ReasonQuotaExceeded
	case apierrors.IsForbidden(err) && says("status unknown for quota"):
		// A new quota refuses everything until it has been counted, which takes a moment.
		return ReasonCreateFailed
	case apierrors.IsForbidden(err), says("denied the request"), says("ValidatingAdmissionPolicy"):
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
