package quantity_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

func TestArithmeticLeavesItsArgumentsAlone(t *testing.T) {
	tests := []struct {
		name, a, b      string
		cmp             int
		sameStored      bool
		sum, difference string
	}{
		{"another spelling", "2048Mi", "2Gi", 0, true, "4Gi", "0"},
		{"a fraction is kept as a big decimal", "1.5Gi", "1Gi", 1, false, "2560Mi", "512Mi"},
		{"the server rounds up to a thousandth", "0.1m", "1m", -1, true, "1100u", "-900u"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			a, b := resource.MustParse(tt.a), resource.MustParse(tt.b)
			assert.Equal(t, tt.cmp, quantity.Cmp(a, b))
			assert.Equal(t, tt.cmp == 0, quantity.Equal(a, b))
			assert.Equal(t, tt.sameStored, quantity.EqualStored(a, b))
			assert.Equal(t, tt.sum, quantity.String(quantity.Add(a, b)))
			assert.Equal(t, tt.difference, quantity.String(quantity.Sub(a, b)))
			assert.True(t, reflect.DeepEqual(a, resource.MustParse(tt.a)))
			assert.True(t, reflect.DeepEqual(b, resource.MustParse(tt.b)))
		})
	}
}

func TestHugeExponentsAreComparedAtOnce(t *testing.T) {
	tests := []struct {
		name, a, b string
		want       int
	}{
		{"against a small one", "1e999999999", "1", 1},
		{"both negative", "-1e999999999", "-1", -1},
		{"of different signs", "-1e999999999", "1e999999999", -1},
		{"against another huge one", "9e999999998", "1e999999999", -1},
		{"in another spelling", "10e999999998", "1e999999999", 0},
		{"a zero", "0e999999999", "0", 0},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			a, b := resource.MustParse(tt.a), resource.MustParse(tt.b)
			assert.Equal(t, tt.want, quantity.Cmp(a, b))
			assert.Equal(t, -tt.want, quantity.Cmp(b, a))
			assert.Equal(t, tt.want == 0, quantity.EqualStored(a, b))
		})
	}
}

func TestAZeroMayHaveAnyExponent(t *testing.T) {
	zero := resource.MustParse("0e-999999999")
	assert.Equal(t, "0", quantity.String(quantity.Stored(zero)))
	assert.Equal(t, -1, quantity.Cmp(zero, resource.MustParse("1m")))
	assert.True(t, quantity.EqualStored(zero, resource.Quantity{}))
}
