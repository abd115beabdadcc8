package enum_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

func TestReadTakesBackWhateverNamePrints(t *testing.T) {
	for value := -128; value < 128; value++ {
		got := int8(1)
		require.NoError(t, enum.Read("Action", &got, []byte(enum.Name("Action", int8(value), "", "Create")), "", "Create"))
		assert.EqualValues(t, value, got)
	}
}

func TestReadRefusesOtherText(t *testing.T) {
	for _, text := range []string{"", "create", "1", "Action(1)", "Action(300)", "Action(02)", "Verb(2)"} {
		got := int8(7)
		require.ErrorContains(t, enum.Read("Action", &got, []byte(text), "", "Create"), "is no Action: want one of Create")
		assert.EqualValues(t, 7, got)
	}
}
