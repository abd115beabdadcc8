package apiserver

import (
	"fmt"
	"hash/crc32"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func hasNodePorts(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || spec.Type == corev1.ServiceTypeLoadBalancer
}

// allocate gives a Service its cluster IP and node ports. They follow from its name, so that they do not depend on the
// order of creation. As in a real server, a dry run sees which node ports are taken, but not which addresses.
func allocate(store *Store, service, old *corev1.Service, dryRun bool) (errs field.ErrorList) {
	spec := &service.Spec
	if old != nil {
		keepAllocated(spec, &old.Spec)
	}
	if spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	addresses, ports := sets.New[string](), sets.New[int32]()
	for _, other := range List[*corev1.Service](store, "") {
		if other == old {
			continue
		}
		if !dryRun {
			addresses.Insert(other.Spec.ClusterIP)
		}
		for _, port := range other.Spec.Ports {
			ports.Insert(port.NodePort)
		}
	}
	seed := crc32.ChecksumIEEE([]byte(service.Namespace + "/" + service.Name))
	if spec.ClusterIP != "" && spec.ClusterIP != corev1.ClusterIPNone && addresses.Has(spec.ClusterIP) {
		errs = append(errs, field.Invalid(specPath.Child("clusterIPs"), []string{spec.ClusterIP},
			"failed to allocate IP "+spec.ClusterIP+": provided IP is already allocated"))
	} else if spec.ClusterIP == "" {
		spec.ClusterIP = firstFree(addresses, seed, func(n uint32) string { return fmt.Sprintf("10.96.%d.%d", n/254%256, n%254+1) })
	}
	spec.ClusterIPs = []string{spec.ClusterIP}
	fillPointer(&spec.IPFamilyPolicy, corev1.IPFamilyPolicySingleStack)
	if len(spec.IPFamilies) == 0 {
		spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
	}
	for i := range spec.Ports {
		switch port := &spec.Ports[i].NodePort; {
		case !hasNodePorts(spec):
		case *port == 0:
			*port = firstFree(ports, seed, func(n uint32) int32 { return 30000 + int32(n%2768) })
			ports.Insert(*port)
		case ports.Has(*port):
			errs = append(errs, field.Invalid(specPath.Child("ports").Index(i).Child("nodePort"), *port, "provided port is already allocated"))
		}
	}
	return errs
}

func firstFree[T comparable](taken sets.Set[T], from uint32, nth func(uint32) T) T {
	for range len(taken) {
		if taken.Has(nth(from)) {
			from++
		}
	}
	return nth(from)
}

// keepAllocated carries over what an update leaves out, and drops what the new type has no use for.
func keepAllocated(spec, old *corev1.ServiceSpec) {
	if spec.Type != corev1.ServiceTypeExternalName {
		fill(&spec.ClusterIP, old.ClusterIP)
	} else if spec.ClusterIP == old.ClusterIP {
		spec.ClusterIP, spec.ClusterIPs, spec.IPFamilies, spec.IPFamilyPolicy, spec.InternalTrafficPolicy = "", nil, nil, nil, nil
	}
	for i := range spec.Ports {
		port := &spec.Ports[i]
		switch at := slices.IndexFunc(old.Ports, func(p corev1.ServicePort) bool { return p.Name == port.Name }); {
		case at < 0:
		case hasNodePorts(spec):
			fill(&port.NodePort, old.Ports[at].NodePort)
		case port.NodePort == old.Ports[at].NodePort:
			port.NodePort = 0
		}
	}
	if hasNodePorts(old) && !hasNodePorts(spec) {
		spec.ExternalTrafficPolicy = ""
	}
	if spec.Type != corev1.ServiceTypeLoadBalancer {
		spec.AllocateLoadBalancerNodePorts = nil
	}
}
