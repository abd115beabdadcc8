package journal

import (
	"cmp"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconcilekit/reconcilekit/internal/refusal"
)

// address finds the pointers that a server before 1.34 prints in a refusal, and that would change Ready on every pass.
var address = regexp.MustCompile(`\(0x[0-9a-f]{8,}\)`)

// refusers say who has refused a call, where the server's own words may not be shown. The first that applies is given.
var refusers = []struct {
	sign refusal.Sign
	who  string
}{
	{refusal.Admission, "by a webhook or an admission policy"},
	{refusal.RBAC, "for want of an RBAC rule"},
	{refusal.QuotaExceeded, "by a ResourceQuota that has no room"},
	{refusal.QuotaUncounted, "by a ResourceQuota that is not counted yet"},
	{refusal.NamespaceTerminating, "since the namespace is being deleted"},
	{refusal.NamespaceGone, "since the namespace does not exist"},
}

// cause gives the error's text. A server, a webhook or a client may quote the body, so for a Secret it gives
// only the kind of error, the fields and who has refused.
func (a Answer) cause() string {
	if a.Object.Kind != "Secret" || a.Object.APIVersion != "v1" {
		return address.ReplaceAllString(a.Err.Error(), "(0x...)")
	}
	cause := cmp.Or(string(apierrors.ReasonForError(a.Err)), "an error")
	if fields := Fields(a.Err); len(fields) > 0 {
		cause += " at " + strings.Join(fields, ", ")
	}
	for _, refuser := range refusers {
		if refuser.sign.In(a.Err) {
			cause += ", " + refuser.who
			break
		}
	}
	return cause + " (the text is hidden, since it may quote the Secret)"
}
