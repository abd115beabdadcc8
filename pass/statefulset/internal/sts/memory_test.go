package sts

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
)

func TestEveryKeyOfVersion2IsReadAndWrittenBack(t *testing.T) {
	text, err := os.ReadFile("testdata/golden/record-v2.json")
	require.NoError(t, err)

	memory, ok := format(nil).Decode(string(text))

	require.True(t, ok)
	assert.Equal(t, Memory{
		Version: 2,
		State: roll.State{
			Replaced:    []roll.Replaced{{Name: "db-1", UID: "9a07"}},
			Disruptions: []roll.Disruption{{Name: "db-2", UID: "4c1e", Kind: roll.Remove, From: "db-7d4b9", Resized: true, TooLate: true}},
		},
		SameTemplates: []string{"a", "b"}, OldSubdomains: []string{"db"}, LostRevision: "db-5f6c8", ClaimsToOwn: []string{"data-db-3"},
		Restarts: map[string]string{"db-0": "token:uid"},
	}, memory)
	assert.JSONEq(t, string(text), string(format(nil).Encode(memory)))
}
