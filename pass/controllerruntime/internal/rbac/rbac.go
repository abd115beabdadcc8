// Package rbac words the rule that a refused request lacks.
package rbac

import (
	"cmp"
	"fmt"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// A Rule is a permission that the operator lacks.
type Rule struct {
	Group, Resource string
	Verbs           string // as a marker has them, with semicolons between
	Namespace       string // empty for the whole cluster
}

// denial is how the server words a refusal by its authorizer. The error's details have neither verb nor subresource.
var denial = regexp.MustCompile(`cannot ([a-z]+) resource "([-a-z0-9./]+)" in API group "([-a-z0-9.]*)"(?: in the namespace "([-a-z0-9]+)")?`)

// Missing returns the rule that would have let a request through, if the lack of one has stopped it.
func Missing(err error) (Rule, bool) {
	if !apierrors.IsForbidden(err) {
		return Rule{}, false
	}
	match := denial.FindStringSubmatch(err.Error())
	if match == nil {
		return Rule{}, false
	}
	return Rule{Verbs: match[1], Resource: match[2], Group: match[3], Namespace: match[4]}, true
}

func (r Rule) Error() string {
	where := "at the cluster scope"
	if r.Namespace != "" {
		where = "in the namespace " + r.Namespace
	}
	return fmt.Sprintf("the operator lacks a permission %s. Add the rule +kubebuilder:rbac:groups=%s,resources=%s,verbs=%s",
		where, cmp.Or(r.Group, `""`), r.Resource, r.Verbs)
}
