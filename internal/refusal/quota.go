package refusal

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

var quotaFigures = regexp.MustCompile(`exceeded quota: \S+, requested: (\S+), used: (\S+), limited: (\S+)$`)

// Excess returns by how much a write would exceed a ResourceQuota, under the quota's names for the resources. It
// is nil unless err is [QuotaExceeded] and gives all the figures.
func Excess(err error) corev1.ResourceList {
	status, _ := Status(err)
	figures := quotaFigures.FindStringSubmatch(status.Message)
	if figures == nil || !QuotaExceeded.In(err) || Admission.In(err) {
		return nil
	}
	excess, used, limited := amounts(figures[1]), amounts(figures[2]), amounts(figures[3])
	for name, requested := range excess {
		limit, ok := limited[name]
		if !ok {
			return nil
		}
		excess[name] = quantity.Sub(quantity.Add(used[name], requested), limit)
	}
	return excess
}

// amounts reads "a=1,b=2Gi", and is nil for anything else.
func amounts(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for entry := range strings.SplitSeq(text, ",") {
		name, figure, _ := strings.Cut(entry, "=")
		amount, err := resource.ParseQuantity(figure)
		if err != nil {
			return nil
		}
		list[corev1.ResourceName(name)] = amount
	}
	return list
}
