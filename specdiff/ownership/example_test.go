package ownership_test

import (
	"encoding/json"
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/specdiff/ownership"
)

// machineWrittenBy returns an object as the server holds it after one write.
func machineWrittenBy(manager, operation string) *metav1.ObjectMeta {
	machine := &metav1.ObjectMeta{}
	if err := yaml.Unmarshal(fmt.Appendf(nil, `
resourceVersion: "7"
managedFields:
- {manager: %s, operation: %s, apiVersion: example.com/v1, fieldsType: FieldsV1, fieldsV1: {
    f:metadata: {f:labels: {f:team: {}}, f:annotations: {f:example.com/cloned-from: {}}},
    f:spec: {f:image: {}}}}`, manager, operation), machine); err != nil {
		log.Fatal(err)
	}
	return machine
}

// show prints the managedFields that an edit writes.
func show(edit ownership.Edit, err error) {
	var patch metav1.PartialObjectMetadata
	if err == nil {
		err = json.Unmarshal(edit.Patch, &patch)
	}
	if err != nil {
		log.Fatal(err)
	}
	for _, entry := range patch.ManagedFields {
		fields, _ := json.Marshal(entry.FieldsV1)
		fmt.Println(entry.Manager, entry.Operation, string(fields))
	}
}

func ExampleSplit() {
	machine := machineWrittenBy("pool", "Apply")
	edit, err := ownership.Split(machine, ownership.Managers{
		Spec:            "pool",
		Metadata:        "pool-metadata",
		SpecAnnotations: []string{"example.com/cloned-from"},
	})
	// If edit.Patch is not nil: c.Patch(ctx, machine, client.RawPatch(edit.PatchType, edit.Patch))
	// Then apply the labels and annotations as "pool-metadata".
	show(edit, err)
	// Output:
	// pool Apply {"f:metadata":{"f:annotations":{"f:example.com/cloned-from":{}}},"f:spec":{"f:image":{}}}
	// pool-metadata Apply {"f:metadata":{"f:labels":{"f:team":{}}}}
}

func ExampleMigrate() {
	show(ownership.Migrate(machineWrittenBy("manager", "Update"), "pool", "manager"))
	// Output:
	// pool Apply {"f:metadata":{"f:annotations":{"f:example.com/cloned-from":{}},"f:labels":{"f:team":{}}},"f:spec":{"f:image":{}}}
}

func ExampleMove() {
	show(ownership.Move(machineWrittenBy("pool", "Apply"), "pool", "upgrader", "spec.image"))
	// Output:
	// pool Apply {"f:metadata":{"f:annotations":{"f:example.com/cloned-from":{}},"f:labels":{"f:team":{}}}}
	// upgrader Apply {"f:spec":{"f:image":{}}}
}

func ExampleDrop() {
	show(ownership.Drop(machineWrittenBy("pool", "Apply"), "pool", "metadata.labels", `metadata.annotations["example.com/cloned-from"]`))
	// Output: pool Apply {"f:spec":{"f:image":{}}}
}

func ExampleOwners() {
	owners, err := ownership.Owners(machineWrittenBy("kubectl-edit", "Update"), "spec.image")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(owners[0].Manager, owners[0].Operation)
	// Output: kubectl-edit Update
}

func ExampleRepair() {
	wiped := &metav1.ObjectMeta{ResourceVersion: "7"}
	edit, err := ownership.Repair(wiped, "pool", "example.com/v1")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(edit.Reason, edit.PatchType)
	// Output: Repaired application/json-patch+json
}
