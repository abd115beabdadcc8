package health

// This file lists the kinds that Kubernetes' own projects define as custom resources.

import (
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reconcilekit/reconcilekit/internal/builtin"
)

const (
	snapshots      = "snapshot.storage.k8s.io"
	groupSnapshots = "groupsnapshot.storage.k8s.io"
	gateways       = "gateway.networking.k8s.io"
	gatewayTrials  = "gateway.networking.x-k8s.io"
)

// addOnJudges follows external-snapshotter 8.7 and Gateway API 1.7.
var addOnJudges = map[schema.GroupKind]judge{
	{Group: snapshots, Kind: "VolumeSnapshot"}:                  loosely(snapshot),
	{Group: snapshots, Kind: "VolumeSnapshotContent"}:           loosely(snapshot),
	{Group: groupSnapshots, Kind: "VolumeGroupSnapshot"}:        loosely(snapshot),
	{Group: groupSnapshots, Kind: "VolumeGroupSnapshotContent"}: loosely(snapshot),

	{Group: gateways, Kind: "GatewayClass"}:               loosely(accepted),
	{Group: gateways, Kind: "Gateway"}:                    loosely(gateway),
	{Group: gateways, Kind: "ListenerSet"}:                loosely(gateway),
	{Group: gateways, Kind: "GRPCRoute"}:                  loosely(route),
	{Group: gateways, Kind: "HTTPRoute"}:                  loosely(route),
	{Group: gateways, Kind: "TCPRoute"}:                   loosely(route),
	{Group: gateways, Kind: "TLSRoute"}:                   loosely(route),
	{Group: gateways, Kind: "UDPRoute"}:                   loosely(route),
	{Group: gateways, Kind: "BackendTLSPolicy"}:           loosely(policy),
	{Group: gatewayTrials, Kind: "XListenerSet"}:          loosely(gateway),
	{Group: gatewayTrials, Kind: "XMesh"}:                 loosely(accepted),
	{Group: gatewayTrials, Kind: "XBackendTrafficPolicy"}: loosely(policy),
}

var addOnsWithoutStatus = sets.New(
	schema.GroupKind{Group: snapshots, Kind: "VolumeSnapshotClass"},
	schema.GroupKind{Group: groupSnapshots, Kind: "VolumeGroupSnapshotClass"},
	schema.GroupKind{Group: gateways, Kind: "ReferenceGrant"},
)

// addOnPackages give the API group of Go types by their module and their folder in it.
var addOnPackages = []struct{ module, folder, group string }{
	{"github.com/kubernetes-csi/external-snapshotter/", "/apis/volumesnapshot/", snapshots},
	{"github.com/kubernetes-csi/external-snapshotter/", "/apis/volumegroupsnapshot/", groupSnapshots},
	{"sigs.k8s.io/gateway-api/", "/apis/", gateways},
	{"sigs.k8s.io/gateway-api/", "/apisx/", gatewayTrials},
}

// kindOf also names the Go types of these projects, whose objects seldom state their kind.
func kindOf(object runtime.Object) schema.GroupKind {
	kind := builtin.KindOf(object)
	if t := reflect.TypeOf(object); kind.Kind == "" && t.Kind() == reflect.Pointer {
		return addOnKind(t.Elem().PkgPath(), t.Elem().Name())
	}
	return kind
}

func addOnKind(packagePath, typeName string) schema.GroupKind {
	for _, p := range addOnPackages {
		if strings.HasPrefix(packagePath, p.module) && strings.Contains(packagePath, p.folder) {
			return schema.GroupKind{Group: p.group, Kind: typeName}
		}
	}
	return schema.GroupKind{}
}
