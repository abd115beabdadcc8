package object

import (
	"hash/crc32"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
)

// addressesAreFree reports whether a Service that is made anew will get the cluster IPs that it names. A dry run sees
// that a node port is taken, but not that an IP is. So those that the old Service does not hold are tried by a Service
// of their own, which is deleted at once. It has the mark, and so is pruned if the pass stops in between.
func addressesAreFree(p *plan.Plan, s *Spec) bool {
	probe := probeFor(s)
	if probe == nil {
		return true
	}
	e := p.View.At(s.Entry.Kind, probe.Namespace, probe.Name)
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
	held := []int32{old.Spec.HealthCheckNodePort}
	for _, port := range old.Spec.Ports {
		held = append(held, port.NodePort)
	}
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

// probeFor returns a Service that asks for just the IPs that Desired names and the old one does not hold, or nil if there are none.
func probeFor(s *Spec) *corev1.Service {
	desired, err := observe.Convert[corev1.Service](s.Desired)
	old := observe.As[corev1.Service](s.Entry)
	if s.Entry.Kind.Name != Service || err != nil || old == nil {
		return nil
	}
	held := append([]string{"", corev1.ClusterIPNone, old.Spec.ClusterIP}, old.Spec.ClusterIPs...)
	var addresses []string
	for _, address := range append([]string{desired.Spec.ClusterIP}, desired.Spec.ClusterIPs...) {
		if !slices.Contains(held, address) && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	if len(addresses) == 0 {
		return nil
	}
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Entry.Namespace, Name: ProbeName(s.Entry.Name), Labels: desired.Labels},
		Spec: corev1.ServiceSpec{
			ClusterIP: addresses[0], ClusterIPs: addresses, IPFamilyPolicy: desired.Spec.IPFamilyPolicy,
			Ports: []corev1.ServicePort{{Port: 1}}, // a Service needs one
		},
	}
}
