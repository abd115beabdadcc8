package equal

import (
	"bytes"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// leaves holds the types whose meaning is not their structure, and common ones that are faster unreflected.
var leaves = map[reflect.Type]func(a, b reflect.Value) bool{}

func init() {
	addLeaf(quantity.Equal)
	addLeaf(time.Time.Equal)
	addLeaf(equalRaw)
	addLeaf(bytes.Equal)
	addLeaf(slices.Equal[[]string])
	addLeaf(maps.Equal[map[string]string, map[string]string])
	addLeaf(func(a, b corev1.ResourceList) bool {
		return maps.EqualFunc(a, b, quantity.Equal)
	})
}

func addLeaf[T any](equal func(a, b T) bool) {
	leaves[reflect.TypeFor[T]()] = func(a, b reflect.Value) bool {
		x, _ := reflect.TypeAssert[T](a)
		y, _ := reflect.TypeAssert[T](b)
		return equal(x, y)
	}
}

func equalRaw(a, b runtime.RawExtension) bool {
	if len(a.Raw) > 0 && bytes.Equal(a.Raw, b.Raw) {
		return true
	}
	x, errX := decodeRaw(a)
	y, errY := decodeRaw(b)
	return errX == nil && errY == nil && Values(&x, &y)
}

func decodeRaw(raw runtime.RawExtension) (decoded any, err error) {
	if len(raw.Raw) == 0 {
		raw.Raw = nil
	}
	text, err := raw.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(text, &decoded)
	}
	return decoded, err
}

// number returns v exactly, or nil if it is no number.
func number(v reflect.Value) *big.Float {
	switch {
	case v.CanInt():
		return new(big.Float).SetInt64(v.Int())
	case v.CanUint():
		return new(big.Float).SetUint64(v.Uint())
	case v.CanFloat() && !math.IsNaN(v.Float()):
		return big.NewFloat(v.Float())
	}
	return nil
}
