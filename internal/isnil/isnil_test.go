package isnil_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reconcilekit/reconcilekit/internal/isnil"
)

func TestPointer(t *testing.T) {
	tests := map[string]struct {
		value any
		want  bool
	}{
		"nothing at all":                {nil, true},
		"a nil pointer in an interface": {(*int)(nil), true},
		"a pointer to a zero":           {new(int), false},
		"a nil map is an empty one":     {map[string]int(nil), false},
		"a struct cannot be nil":        {struct{}{}, false},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { assert.Equal(t, test.want, isnil.Pointer(test.value)) })
	}
}
