package object

import (
	"hash/crc32"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
)

// addressesAreFree reports whether a Service that is made anew will get the cluster IPs and node ports that it names.
// A dry run does not see that an IP is taken. So those that the old Service does not hold are tried by a Service of
// their own, which is deleted at once. It has the mark, and so is pruned if the pass stops in between.
func addressesAreFree(p *plan.Plan, s *Spec) bool {
	if s.Entry.Kind.Name != Service {
		return true
	}
	desired, err := observe.Convert[corev1.Service](s.Desired)
	old := observe.As[corev1.Service](s.Entry)
	if err != nil || old == nil {
		return true
	}
	probe := newAddresses(desired, old)
	if probe == nil {
		return true
	}
	e := p.View.At(s.Entry.Kind, s.Entry.Namespace, ProbeName(s.Entry.Name))
	probe.Namespace, probe.Name, probe.Labels = e.Namespace, e.Name, desired.Labels
	probeSpec := &Spec{Entry: e, Policy: &Policy{Marker: s.Marker, Tie: s.Tie}}
	Stamp(probeSpec, probe)

	answer := e.Last(CreateStep)
	if e.Exists() && !e.Deleting() && IsOurs(probeSpec) {
		step := Deletion(e, "CheckAddresses", "the addresses that "+s.Entry.String()+" asks for have been tried")
		step.Event = ""
		p.Do(step)
		return false
	}
	if answer == nil {
		p.Do(plan.Step{Target: e, Name: CreateStep, RestsOn: []*observe.Entry{e}, Call: pass.Call{
			Verb: pass.Create, Object: probe, Reason: "CheckAddresses", Message: s.Entry.String() + " is deleted only if its new addresses are free",
		}})
	} else if !answer.IsDone() {
		p.Report(s.Entry, answer)
	}
	return answer.IsDone()
}

// withoutHeldPorts leaves out the node ports of the old Service, for which a dry run of the new one would be refused.
func withoutHeldPorts(body pass.Object, old *corev1.Service) (pass.Object, error) {
	service, err := observe.Convert[corev1.Service](body)
	if err != nil || old == nil {
		return body, err
	}
	held := nodePortsOf(old)
	for i, port := range service.Spec.Ports {
		if slices.Contains(held, port.NodePort) {
			service.Spec.Ports[i].NodePort = 0
		}
	}
	if slices.Contains(held, service.Spec.HealthCheckNodePort) {
		service.Spec.HealthCheckNodePort = 0
	}
	return service, nil
}

// ProbeName returns a name that nothing else has, for an object that tries something out for the one with this name.
func ProbeName(name string) string {
	return "reconcilekit-probe-" + strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(name))), 16)
}

// newAddresses returns a Service that asks for just what desired names and old does not hold, or nil if there is nothing.
func newAddresses(desired, old *corev1.Service) *corev1.Service {
	probe := &corev1.Service{}
	for _, address := range append([]string{desired.Spec.ClusterIP}, desired.Spec.ClusterIPs...) {
		held := slices.Contains(old.Spec.ClusterIPs, address) || slices.Contains(probe.Spec.ClusterIPs, address)
		if address != "" && address != corev1.ClusterIPNone && address != old.Spec.ClusterIP && !held {
			probe.Spec.ClusterIPs = append(probe.Spec.ClusterIPs, address)
			probe.Spec.ClusterIP, probe.Spec.IPFamilyPolicy = probe.Spec.ClusterIPs[0], desired.Spec.IPFamilyPolicy
		}
	}
	held := nodePortsOf(old)
	for _, port := range nodePortsOf(desired) {
		if !slices.Contains(held, port) {
			held, probe.Spec.Type = append(held, port), corev1.ServiceTypeNodePort
			probe.Spec.Ports = append(probe.Spec.Ports, corev1.ServicePort{Name: "p" + strconv.Itoa(int(port)), Port: port, TargetPort: intstr.FromInt32(port), NodePort: port})
		}
	}
	switch {
	case len(probe.Spec.Ports) > 0:
	case probe.Spec.ClusterIP == "":
		return nil
	default:
		probe.Spec.Ports = []corev1.ServicePort{{Port: 1}} // a Service needs one
	}
	return probe
}

// nodePortsOf includes the zero, which stands for none.
func nodePortsOf(service *corev1.Service) []int32 {
	ports := []int32{0, service.Spec.HealthCheckNodePort}
	for _, port := range service.Spec.Ports {
		ports = append(ports, port.NodePort)
	}
	return ports
}
