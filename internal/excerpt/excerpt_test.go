package excerpt_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
)

func TestOf(t *testing.T) {
	longestName := strings.Repeat("a", 253) + "/" + strings.Repeat("b", 63)
	assert.Equal(t, longestName, excerpt.Of(longestName))

	short := excerpt.Of("from" + strings.Repeat("é", 1<<20) + "to")
	assert.Regexp(t, `^fromé+ \.\.\. é+to$`, short)
	assert.True(t, utf8.ValidString(short))
	assert.Equal(t, short, excerpt.Of(short))
}

func TestError(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	err := field.Invalid(field.NewPath(long), types.UID(long), long)
	assert.Less(t, len(excerpt.Error(err).Error()), 1024)
	assert.Equal(t, long, err.Detail)

	for _, value := range []any{nil, 7, types.UID("u"), field.OmitValueType{}} {
		err := field.Invalid(field.NewPath("a"), value, "b")
		assert.Equal(t, err, excerpt.Error(err))
	}
}
