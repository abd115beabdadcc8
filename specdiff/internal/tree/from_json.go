package tree

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconcilekit/reconcilekit/internal/schema"
)

// This file reads the values that write their own JSON.

func (c *converter) marshalled(v reflect.Value, at position) (any, *Error) {
	var text []byte
	switch v.Type() {
	case reflect.TypeFor[resource.Quantity]():
		q := As[resource.Quantity](v) // a copy, in which String may cache its text
		return q.String(), nil
	case reflect.TypeFor[intstr.IntOrString]():
		if value := As[intstr.IntOrString](v); value.Type == intstr.String {
			return value.StrVal, nil
		} else if value.Type == intstr.Int {
			return int64(value.IntVal), nil
		}
	case reflect.TypeFor[metav1.Time]():
		if value := As[metav1.Time](v); !value.IsZero() {
			return value.UTC().Format(time.RFC3339), nil
		}
	case reflect.TypeFor[runtime.RawExtension]():
		text = As[runtime.RawExtension](v).Raw
	}
	var decoded any
	if text == nil || utiljson.Unmarshal(text, &decoded) != nil {
		text, err := json.Marshal(addressable(v).Addr().Interface())
		if err != nil || utiljson.Unmarshal(text, &decoded) != nil {
			return nil, &Error{Detail: fmt.Sprintf("holds a %s that cannot be written as JSON", v.Type())}
		}
	}
	at.deferred = false
	whole := converter{values: c.values}
	converted, err := whole.dynamic(decoded, at)
	c.values = whole.values
	return converted, err
}

// marshalledField reads a struct that writes its own JSON. One that holds nothing is read as it comes back
// from the server, since no live object could match it otherwise.
func (c *converter) marshalledField(f *schema.Field, v reflect.Value, at position) (any, *Error) {
	value, err := c.marshalled(v, at)
	if err != nil || value == nil || !isHollow(value) {
		return value, err
	}
	stored, err := Decode(v.Type(), value)
	switch {
	case err != nil || !stored.IsZero():
		return value, nil
	case f.ZeroIsSet:
		return c.marshalled(stored, at)
	}
	return nil, nil
}

// isHollow reports whether a tree holds nothing but zeros.
func isHollow(value any) bool {
	switch v := value.(type) {
	case schema.Object:
		for _, child := range v {
			if !isHollow(child) {
				return false
			}
		}
		return true
	default:
		return schema.Untyped.IsZero(v)
	}
}

// addressable returns a copy of v on which methods with pointer receivers can be called.
func addressable(v reflect.Value) reflect.Value {
	private := reflect.New(v.Type()).Elem()
	private.Set(v)
	return private
}

func number(v reflect.Value) (any, *Error) {
	var f float64
	switch {
	case v.CanInt():
		return v.Int(), nil
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		return int64(v.Uint()), nil
	case v.CanUint():
		f = float64(v.Uint())
	case v.Kind() == reflect.Float32: // 0.1 stays 0.1, as in JSON
		f, _ = strconv.ParseFloat(strconv.FormatFloat(v.Float(), 'g', -1, 32), 64)
	default:
		f = v.Float()
	}
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return nil, &Error{Detail: "is not a finite number"}
	}
	return schema.Float(f), nil
}
