package marker_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconcilekit/reconcilekit/internal/equal"
	"github.com/reconcilekit/reconcilekit/internal/marker"
)

var noon = time.Date(2030, 1, 1, 13, 0, 0, 0, time.FixedZone("", 3600))

func read(text string) (*marker.Marker, error) {
	return marker.Read(map[string]string{marker.Annotation: text})
}

func golden(t testing.TB, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", "golden", name+".json"))
	require.NoError(t, err)
	return strings.TrimSpace(string(text))
}

func TestGolden(t *testing.T) {
	resources := func(cpu, memory string) marker.Resources {
		return marker.Resources{
			marker.PodLevel: {Limits: marker.List{"cpu": resource.MustParse("2")}},
			"db":            {Requests: marker.List{"cpu": resource.MustParse(cpu), "memory": resource.MustParse(memory)}},
		}
	}
	for name, m := range map[string]marker.Marker{
		"v1-bare":    {From: "db-a", To: "db-b", Began: noon},
		"v1-refused": {From: "db-a", To: "db-b", Began: noon, Refused: &marker.Refusal{Reason: "Unsupported", Message: "No subresource."}},
		"v1-done": {
			From: "db-a", To: "db-b", Before: resources("0.5", "1.5Gi"), Sent: resources("1", "107374183"),
			Began: noon, Deferred: true, Waiting: noon.Add(time.Second / 2), Done: noon.Add(3 * time.Second),
		},
	} {
		t.Run(name, func(t *testing.T) {
			text, err := m.Encode()
			require.NoError(t, err)
			assert.Equal(t, golden(t, name), text)
			got, err := read(golden(t, name))
			require.NoError(t, err)
			assert.True(t, equal.Values(&m, got), "%+v", got)
		})
	}
}

func TestReadFindsNone(t *testing.T) {
	m, err := marker.Read(nil)
	require.NoError(t, err)
	assert.Nil(t, m)
}

func TestReadRefuses(t *testing.T) {
	with := func(more string) string {
		return `{"version":1,"from":"a","to":"b","began":"2030-01-01T12:00:00Z",` + more + `}`
	}
	for name, row := range map[string]struct {
		text string
		want error
	}{
		"empty":                          {"", marker.ErrDamaged},
		"null":                           {"null", marker.ErrDamaged},
		"cut short":                      {`{"version":1,"fr`, marker.ErrDamaged},
		"no version":                     {with(`"version":0`), marker.ErrDamaged},
		"no origin":                      {with(`"from":""`), marker.ErrDamaged},
		"no target":                      {with(`"to":""`), marker.ErrDamaged},
		"no beginning":                   {`{"version":1,"from":"a","to":"b"}`, marker.ErrDamaged},
		"bad time":                       {with(`"done":"noon"`), marker.ErrDamaged},
		"bad list":                       {with(`"sent":{"a":{"limits":[]}}`), marker.ErrDamaged},
		"bad quantity":                   {with(`"sent":{"a":{"limits":{"cpu":"1x"}}}`), marker.ErrDamaged},
		"quantity too costly to parse":   {with(`"sent":{"a":{"limits":{"cpu":"1e-999999999"}}}`), marker.ErrDamaged},
		"longer than an annotation":      {with(`"x":"` + strings.Repeat("x", 256<<10) + `"`), marker.ErrDamaged},
		"newer version of another shape": {`{"version":2,"to":{"name":"b"}}`, marker.ErrUnknownVersion},
		"further field of this version":  {with(`"later":true`), nil},
	} {
		t.Run(name, func(t *testing.T) {
			m, err := read(row.text)
			require.ErrorIs(t, err, row.want)
			assert.Equal(t, row.want == nil, m != nil)
		})
	}
}

func TestEncodeRefusesWhatReadWould(t *testing.T) {
	_, err := marker.Marker{From: "a", Began: noon}.Encode()
	require.ErrorIs(t, err, marker.ErrDamaged)
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"v1-bare", "v1-done", "v1-refused"} {
		f.Add(golden(f, name))
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := read(text)
		require.NotEqual(t, m == nil, err == nil)
		if err != nil {
			return
		}
		// A time at the edge of the calendar may have no spelling in UTC.
		if text, err = m.Encode(); err == nil {
			again, err := read(text)
			require.NoError(t, err)
			require.Equal(t, m.To, again.To)
			require.True(t, m.Done.Equal(again.Done))
		}
	})
}
