package toposort_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reconcilekit/reconcilekit/specdiff/internal/toposort"
)

func TestSort(t *testing.T) {
	tests := []struct {
		name  string
		needs [][]int
		want  string
	}{
		{"what is in order stays", [][]int{1: {0}, 3: {0, 2}}, "abcd"},
		{"one follows what it needs at once", [][]int{0: {2}}, "bcad"},
		{"and takes along what needs it", [][]int{0: {2}, 1: {0}}, "cabd"},
		{"two that wait keep their order", [][]int{0: {2}, 1: {2}}, "cabd"},
		{"it waits for the last of several", [][]int{0: {3, 1, 1}}, "bcda"},
		{"a need of itself is none", [][]int{0: {0}}, "abcd"},
		{"a cycle comes last, as it stood", [][]int{0: {1}, 1: {0}, 2: {1}}, "dabc"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) { assert.Equal(t, tt.want, string(toposort.Sort([]byte("abcd"), tt.needs))) })
	}
}
