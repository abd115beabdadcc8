package operator_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

// TestManySets has a cluster of its own, so that no other test waits for a thousand pods to go.
func TestManySets(t *testing.T) {
	const sets, replicas = 200, 5
	lab := cluster.StartLab(t, cluster.LabOptions{Controllers: "serviceaccount-controller"})
	o := newOperator(t, install(t, lab.Cluster), "")
	o.watchPods(func(watch.EventType, *corev1.Pod) {})
	for i := range sets {
		s := sample(t, played, func(s *spec) { s.Replicas = ptr.To[int32](replicas) })
		s.Namespace, s.Name = o.namespace, fmt.Sprint("set", i)
		o.create(s)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	address := listener.Addr().String()
	o.flags = []string{"--pprof-bind-address", address}

	var list v1alpha1.PodSetList
	began := time.Now()
	o.start(0)
	cpu := profileOf(t, address, func() {
		cluster.Await(t, "all sets have rolled out", func() bool {
			time.Sleep(time.Second) // the list is dear
			require.NoError(t, o.Client.List(t.Context(), &list, client.InNamespace(o.namespace)))
			return !slices.ContainsFunc(list.Items, func(s v1alpha1.PodSet) bool { return !rolledOut(&s) })
		})
		t.Logf("%d sets of %d pods rolled out in %.0f s", len(list.Items), replicas, time.Since(began).Seconds())
	})
	writes, passes := o.quiet(), o.proxy.counts().passes
	t.Logf("rolling out: %d reconciles, %d writes, %s", passes, writes, cpu)

	cpu = profileOf(t, address, func() {
		for round := range 5 {
			before := o.proxy.counts().passes
			for i := range list.Items {
				poke := fmt.Appendf(nil, `{"metadata":{"annotations":{"poke":"%d"}}}`, round)
				require.NoError(t, o.Client.Patch(t.Context(), &list.Items[i], client.RawPatch(types.MergePatchType, poke)))
			}
			cluster.Await(t, "every set is reconciled", func() bool { return o.proxy.counts().passes >= before+sets })
		}
	})
	o.quiet()
	require.Empty(t, o.proxy.counts().writes[writes:])
	t.Logf("settled: %d reconciles, 0 writes, %s", o.proxy.counts().passes-passes, cpu)

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", o.process.Process.Pid))
	require.NoError(t, err)
	t.Logf("peak resident memory: %s kB", regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])
}

// usage is CPU time. The library's includes all that it calls, but not the garbage collector's background work.
type usage struct{ total, library time.Duration }

func (u usage) String() string {
	return fmt.Sprintf("%v of CPU, %.1f%% of it in the library", u.total, 100*u.library.Seconds()/u.total.Seconds())
}

var libraryFunction = regexp.MustCompile(`^github\.com/[^/]+/reconcilekit/(pass|specdiff|resize|revision|ephemeral|capacity|internal)\b`)

// profileOf takes one profile after another from the operator at address, for as long as work runs.
func profileOf(t *testing.T, address string, work func()) (u usage) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			answer, err := http.Get("http://" + address + "/debug/pprof/profile?seconds=5")
			if err != nil { // it does not listen yet
				time.Sleep(10 * time.Millisecond)
				continue
			}
			if p, err := profile.Parse(answer.Body); err == nil {
				u.add(p)
			}
			_ = answer.Body.Close()
		}
	}()
	work()
	stop()
	<-done
	require.Positive(t, u.library)
	return u
}

func (u *usage) add(p *profile.Profile) {
	inLibrary := func(l *profile.Location) bool {
		return slices.ContainsFunc(l.Line, func(line profile.Line) bool { return libraryFunction.MatchString(line.Function.Name) })
	}
	for _, s := range p.Sample {
		spent := time.Duration(s.Value[1])
		if u.total += spent; slices.ContainsFunc(s.Location, inLibrary) {
			u.library += spent
		}
	}
}
