package capacity_test

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/randfill"

	"github.com/reconcilekit/reconcilekit/capacity"
)

type arguments struct {
	Kubelet    *capacity.Kubelet
	Machine    capacity.Machine
	Node       *corev1.Node
	Prediction capacity.Prediction
	Overhead   capacity.Overhead
	Config     []byte
	DropIns    [][]byte
	Flags      []string
	Text       string
	Limit      int
	Now        time.Time
}

// argumentsOf gives equal arguments for equal seeds: zero for 0, else random. Odd seeds are valid enough to
// get past the checks, with fractions that quantities keep behind a pointer.
func argumentsOf(seed int64) *arguments {
	a := &arguments{}
	if seed == 0 {
		return a
	}
	randfill.NewWithSeed(seed).NilChance(0.2).NumElements(0, 3).MaxDepth(7).Funcs(func(q *resource.Quantity, c randfill.Continue) {
		*q = resource.MustParse(fmt.Sprintf("%d.5%s", c.Intn(20)-1, []string{"m", "Gi", "Ei"}[c.Intn(3)]))
	}).Fill(a)
	if seed%2 == 1 {
		a.Kubelet = &capacity.Kubelet{
			KubeReserved: pairs{"memory": "0.00001Gi"}, SystemReserved: pairs{"cpu": "0.5"}, EvictionHard: pairs{"memory.available": "0.00003Mi"},
			LocalStorageCapacityIsolation: new(bool),
		}
		a.Machine.Advertised = list("cpu=2 memory=7.5Gi disk=20.5Gi hugepages-2Mi=0.5Gi a.com/x=1.5Gi")
		a.Node = readyNode(list("cpu=2 memory=7.25Gi disk=19.5Gi hugepages-2Mi=0.5Gi"))
		a.Node.Status.Allocatable = list("cpu=1 memory=5.5Gi hugepages-2Mi=0.25Gi")
		a.Prediction.Allocatable = list("memory=6.5Gi hugepages-2Mi=1.5Gi")
	}
	return a
}

// callAll calls every exported function, and returns the results.
func callAll(c *capacity.Calculator, a *arguments) []any {
	var results []any
	keep := func(result any, _ error) { results = append(results, result) }
	keep(capacity.Allocatable(a.Machine.Advertised, a.Kubelet))
	keep(capacity.ParseKubelet(a.Config, a.DropIns, a.Flags))
	keep(capacity.ParseKubelet(nil, a.DropIns, nil))
	keep(capacity.ParseKubelet(nil, nil, a.Flags))
	keep(capacity.ParseVMMemoryOverheadPercent(a.Text))
	_, _ = capacity.NewCalculator(capacity.MemoryOverhead(a.Overhead), capacity.DiskOverhead(a.Overhead), capacity.MaxMachines(a.Limit))
	_ = a.Kubelet.Validate(nil)
	_ = capacity.ResourceDrift{Excess: a.Overhead.Fixed}.String()
	into := &capacity.Kubelet{}
	a.Kubelet.DeepCopyInto(into)
	a.Kubelet.DeepCopyInto(nil)
	results = append(results, into, a.Kubelet.DeepCopy())

	keep(c.Predict(a.Machine, a.Kubelet))
	keep(c.Observe(a.Node, a.Machine, a.Now))
	keep(c.Predict(a.Machine, nil))
	keep(c.PredictAll([]capacity.Machine{a.Machine, a.Machine}, a.Kubelet))
	keep(c.CheckDrift(a.Node, a.Prediction, a.Kubelet))
	return append(results, c.Forget(a.Machine), c.Expire(a.Now))
}

// scribble overwrites all that can be reached from v, in place.
func scribble(v reflect.Value) {
	if q, ok := v.Interface().(resource.Quantity); ok {
		q.AsDec().SetUnscaled(42)
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			scribble(v.Elem())
		}
	case reflect.Struct:
		for i := range v.NumField() {
			scribble(v.Field(i))
		}
	case reflect.Slice:
		for i := range v.Len() {
			scribble(v.Index(i))
		}
	case reflect.Map:
		for _, value := range v.Seq2() {
			scribble(value)
		}
		v.Clear()
	case reflect.Bool:
		if v.CanSet() {
			v.SetBool(true)
		}
	}
}

// probe returns a prediction that rests on all that c has compiled.
func probe(c *capacity.Calculator) string {
	p, _ := c.Predict(machine("memory=1Gi"), nil)
	return p.Allocatable.Memory().String()
}

func TestAnyArgumentsAreSafe(t *testing.T) {
	for seed := range int64(200) {
		standIn := capacity.Kubelet{KubeReserved: pairs{"memory": "0.00001Gi"}}
		for _, c := range []*capacity.Calculator{nil, {}, calculator(t, capacity.DefaultKubelet(standIn))} {
			a := argumentsOf(seed)
			want := probe(c)
			for _, result := range callAll(c, a) {
				scribble(reflect.ValueOf(result))
			}
			require.True(t, reflect.DeepEqual(argumentsOf(seed), a), "seed %d: an argument changed, or a result shares its memory", seed)
			require.Equal(t, want, probe(c), "seed %d: a result shares the calculator's memory", seed)
		}
	}
}
