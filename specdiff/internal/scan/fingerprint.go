package scan

import (
	"hash/maphash"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/reconcilekit/reconcilekit/internal/schema"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// Fingerprint hashes all of an argument that is ever compared. Only fingerprints of one form, taken with one
// seed, can be compared. It reports false for bad input.
func Fingerprint(seed maphash.Seed, t *schema.Type, v *Value) (sum uint64, ok bool) {
	h := hasher{seed: seed}
	if v.Program != nil {
		sum = h.value(v.Program, v.Go)
	} else {
		sum = h.tree(t, v.Tree, 0)
	}
	return sum, !h.failed
}

type hasher struct {
	seed   maphash.Seed
	values int
	failed bool
}

func (h *hasher) text(text string) uint64 { return maphash.String(h.seed, text) }

// mix joins a name or a position with what stands there.
func mix(name, value uint64) uint64 { return record.Entry(record.Entry(name, 1), value) }

func (h *hasher) value(p *Program, v reflect.Value) (sum uint64) {
	switch p.op {
	case opString:
		return h.text(v.String())
	case opInt:
		return uint64(v.Int())
	case opBool:
		return maphash.Comparable(h.seed, v.Bool())
	case opIntOrString:
		value := tree.As[intstr.IntOrString](v)
		return mix(uint64(value.IntVal)<<1|uint64(value.Type), h.text(value.StrVal))
	case opQuantity:
		return h.quantity(tree.As[resource.Quantity](v))
	case opTime:
		return uint64(tree.As[metav1.Time](v).Unix())
	case opBytes:
		return maphash.Bytes(h.seed, v.Bytes())
	case opPointer:
		if v.IsNil() {
			return 0
		}
		return mix(0, h.value(p.elem, v.Elem()))
	case opStruct:
		return h.structure(p, v)
	case opList:
		for i := range v.Len() {
			sum += mix(uint64(i), h.value(p.elem, v.Index(i)))
		}
		return sum
	case opStringMap:
		return hashMap(h, tree.As[map[string]string](v), h.text)
	case opResourceList:
		return hashMap(h, tree.As[corev1.ResourceList](v), h.quantity)
	}
	converted, err := tree.FromPart(v)
	h.failed = h.failed || err != nil
	return h.tree(schema.Untyped, converted, 0)
}

func (h *hasher) structure(p *Program, v reflect.Value) (sum uint64) {
	set := p.setFields(v, reflect.Value{})
	for i := nextField(set, 0); i < len(p.fields); i = nextField(set, i+1) {
		f := &p.fields[i]
		value := v.Field(f.index)
		switch f.op {
		case opPointer:
			if value.IsNil() {
				continue
			}
		case opString:
			if value.Len() == 0 {
				continue
			}
		case opList, opStringMap, opResourceList:
			if value.Len() == 0 && (!f.strict || value.IsNil()) {
				continue
			}
		case opBool:
			if !value.Bool() {
				continue
			}
		}
		sum += record.Entry(f.hash, h.value(f.program, value))
	}
	return sum
}

func hashMap[M ~map[K]V, K ~string, V any](h *hasher, members M, hash func(V) uint64) (sum uint64) {
	for key, value := range members {
		sum += mix(h.text(string(key)), hash(value))
	}
	return sum
}

func (h *hasher) quantity(q resource.Quantity) uint64 {
	if whole, ok := q.AsInt64(); ok {
		return uint64(whole)
	}
	return h.text(q.String())
}

func (h *hasher) tree(t *schema.Type, value any, depth int) (sum uint64) {
	if h.values++; depth > tree.MaxDepth || h.values > tree.MaxValues || h.failed {
		h.failed = true
		return 0
	}
	switch v := value.(type) {
	case nil:
		return 0
	case string:
		return h.text(v)
	case int64:
		return mix(1, uint64(v))
	case bool, float64:
		return maphash.Comparable(h.seed, v)
	case schema.Object:
		for name, child := range v {
			f, childType := t.Child(name)
			if f.Skipped {
				continue
			}
			// An object that holds only what is skipped is as good as none.
			if below := h.tree(childType, child, depth+1); below != emptyObject || f.Nullable || f.KeepsZero {
				sum += mix(h.text(name), below)
			}
		}
		return sum + emptyObject
	case []any:
		for i, item := range v {
			sum += mix(uint64(i), h.tree(t.Items(), item, depth+1))
		}
		return sum + emptyObject + 1
	}
	if value == schema.Null {
		return 0
	}
	converted, err := tree.From(value)
	h.failed = h.failed || err != nil
	return h.tree(t, schema.Open(converted), depth+1)
}

const emptyObject = 1
