// Package refusal reads why the API server has refused a write. A status code says little, since 403 is RBAC,
// quota and admission alike, so the server's words decide.
package refusal

import (
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Sign is how a refusal is recognized: by its code, and its cause or one of its phrases.
type Sign struct {
	Code    int32 // 0 for any
	Cause   metav1.CauseType
	Phrases []string
}

// The refusals that a write of any kind can meet.
var (
	// Admission is a webhook or a policy. These choose their own code and add their own words.
	Admission = Sign{Phrases: []string{"denied the request", "denied request", "ValidatingAdmissionPolicy"}}
	// Policy is the part of Admission that is a ValidatingAdmissionPolicy.
	Policy = Sign{Phrases: []string{"ValidatingAdmissionPolicy"}}
	// Immutable is a field that cannot change, by the words of the server or of a webhook.
	Immutable = Sign{Phrases: []string{"immutable", "Immutable"}}
	// RBAC is a missing rule.
	RBAC = Sign{Code: 403, Phrases: []string{
		"cannot get resource", "cannot create resource", "cannot patch resource", "cannot update resource", "cannot delete resource",
	}}
	// QuotaExceeded is a ResourceQuota without room.
	QuotaExceeded = Sign{Code: 403, Phrases: []string{"exceeded quota"}}
	// QuotaUnstated is a ResourceQuota on a resource for which the object names no amount.
	QuotaUnstated = Sign{Code: 403, Phrases: []string{"failed quota"}}
	// QuotaUncounted is a new ResourceQuota, which refuses everything for a moment.
	QuotaUncounted = Sign{Code: 403, Phrases: []string{"status unknown for quota"}}
	// LimitRange is a pod or container outside a LimitRange.
	LimitRange = Sign{Code: 403, Phrases: []string{"usage per Container", "usage per Pod", "limit to request ratio"}}
	// NamespaceTerminating is a namespace that is being deleted, and NamespaceGone one that has been.
	NamespaceTerminating = Sign{Cause: "NamespaceTerminating"}
	NamespaceGone        = Sign{Code: 404, Phrases: []string{`namespaces "`}}
)

// In reports whether err, which may be wrapped, shows the sign.
func (s Sign) In(err error) bool {
	if err == nil {
		return false
	}
	status, ok := Status(err)
	if !ok {
		status.Message = err.Error()
	}
	caused := func(c metav1.StatusCause) bool { return s.Cause != "" && c.Type == s.Cause }
	said := func(phrase string) bool { return strings.Contains(status.Message, phrase) }
	return (s.Code == 0 || s.Code == status.Code) &&
		(slices.ContainsFunc(status.Details.Causes, caused) || slices.ContainsFunc(s.Phrases, said))
}

// Status returns the status that err carries, and whether it carries one. Its Details are never nil.
func Status(err error) (status metav1.Status, ok bool) {
	var carrier apierrors.APIStatus
	if ok = errors.As(err, &carrier); ok && carrier != (*apierrors.StatusError)(nil) {
		status = carrier.Status()
	}
	if status.Details == nil {
		status.Details = &metav1.StatusDetails{}
	}
	if status.Code == 0 {
		status.Code = codes[status.Reason]
	}
	return status, ok
}

// codes stand in where a status was made by hand, with a reason alone.
var codes = map[metav1.StatusReason]int32{metav1.StatusReasonForbidden: 403, metav1.StatusReasonNotFound: 404}

// Fields returns the fields that a refusal names.
func Fields(err error) (fields []string) {
	status, _ := Status(err)
	for _, cause := range status.Details.Causes {
		if cause.Field != "" {
			fields = append(fields, cause.Field)
		}
	}
	return fields
}
