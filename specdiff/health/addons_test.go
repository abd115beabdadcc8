package health

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAGoTypeShowsItsProject(t *testing.T) {
	for packagePath, group := range map[string]string{
		"github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1":           snapshots,
		"github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumegroupsnapshot/v1beta2": groupSnapshots,
		"sigs.k8s.io/gateway-api/apis/v1":           gateways,
		"sigs.k8s.io/gateway-api/apisx/v1alpha1":    gatewayTrials,
		"istio.io/client-go/pkg/apis/networking/v1": "",
	} {
		assert.Equal(t, group, addOnKind(packagePath, "A").Group, packagePath)
	}
}
