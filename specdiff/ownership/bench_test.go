package ownership_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/specdiff/ownership"
)

// BenchmarkVerbs takes a path for every tenth item. Ten times the items should cost about ten times as much.
func BenchmarkVerbs(b *testing.B) {
	for _, items := range []int{300, 3000, 30000} {
		var ports, annotations, paths, keys []string
		for i := range items {
			ports = append(ports, fmt.Sprintf(`"k:{\"port\":%d,\"protocol\":\"TCP\"}":{".":{},"f:name":{},"f:port":{},"f:protocol":{}}`, i))
			annotations = append(annotations, fmt.Sprintf(`"f:a%05d":{}`, i))
			if i%10 == 0 {
				paths, keys = append(paths, fmt.Sprintf("spec.ports[protocol=TCP,port=%d].name", i)), append(keys, fmt.Sprintf("a%05d", i))
			}
		}
		fields := &metav1.FieldsV1{}
		require.NoError(b, fields.UnmarshalJSON(fmt.Appendf(nil, `{"f:metadata":{"f:annotations":{%s}},"f:spec":{"f:ports":{%s}}}`,
			strings.Join(annotations, ","), strings.Join(ports, ","))))
		object := &metav1.ObjectMeta{ResourceVersion: "1", ManagedFields: []metav1.ManagedFieldsEntry{
			{Manager: "a", Operation: metav1.ManagedFieldsOperationApply, APIVersion: "v1", FieldsType: "FieldsV1", FieldsV1: fields},
		}}

		run := func(name string, verb func() (ownership.Edit, error)) {
			b.Run(fmt.Sprintf("%s/%d", name, items), func(b *testing.B) {
				for b.Loop() {
					edit, err := verb()
					require.NoError(b, err)
					require.NotNil(b, edit.Patch)
				}
			})
		}
		run("Move", func() (ownership.Edit, error) { return ownership.Move(object, "a", "b", paths...) })
		run("Drop", func() (ownership.Edit, error) { return ownership.Drop(object, "a", paths...) })
		run("Migrate", func() (ownership.Edit, error) { return ownership.Migrate(object, "b", "a") })
		run("Split", func() (ownership.Edit, error) {
			return ownership.Split(object, ownership.Managers{Spec: "a", SpecAnnotations: keys})
		})
	}
}
