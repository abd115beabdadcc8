package enum_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reconcilekit/reconcilekit/internal/enum"
)

func TestName(t *testing.T) {
	tests := []struct {
		name  string
		value int8
		want  string
	}{
		{"a named value", 1, "Create"},
		{"a zero that is left without a name", 0, "Action(0)"},
		{"past the last", 2, "Action(2)"},
		{"negative", -1, "Action(-1)"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) { assert.Equal(t, tt.want, enum.Name("Action", tt.value, "", "Create")) })
	}
}
