package ownership_test

import (
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/reconcilekit/reconcilekit/specdiff/ownership"
)

func ExampleSplit() {
	machine := &metav1.ObjectMeta{} // any object, as the server holds it
	if err := yaml.Unmarshal([]byte(`
resourceVersion: "7"
managedFields:
- {manager: pool, operation: Apply, apiVersion: example.com/v1, fieldsType: FieldsV1,
   fieldsV1: {f:metadata: {f:labels: {f:team: {}}, f:annotations: {f:example.com/cloned-from: {}}}, f:spec: {f:image: {}}}}`), machine); err != nil {
		log.Fatal(err)
	}

	edit, err := ownership.Split(machine, ownership.Managers{
		Spec:            "pool",
		Metadata:        "pool-metadata",
		SpecAnnotations: []string{"example.com/cloned-from"},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(edit.Message)

	// This stands in for c.Patch(ctx, machine, client.RawPatch(edit.PatchType, edit.Patch)).
	var stored metav1.PartialObjectMetadata
	if err := yaml.Unmarshal(edit.Patch, &stored); err != nil {
		log.Fatal(err)
	}
	for _, entry := range stored.ManagedFields {
		fields, _ := entry.FieldsV1.MarshalJSON()
		fmt.Println(entry.Manager, entry.Operation, string(fields))
	}
	// Output:
	// Labels and annotations go to manager "pool-metadata", and the rest to "pool".
	// pool Apply {"f:metadata":{"f:annotations":{"f:example.com/cloned-from":{}}},"f:spec":{"f:image":{}}}
	// pool-metadata Apply {"f:metadata":{"f:labels":{"f:team":{}}}}
}

func ExampleMigrate() {
	machine := &metav1.ObjectMeta{} // any object, as the server holds it
	if err := yaml.Unmarshal([]byte(`
resourceVersion: "7"
managedFields:
- {manager: manager, operation: Update, apiVersion: example.com/v1, fieldsType: FieldsV1,
   fieldsV1: {f:spec: {f:image: {}}}}`), machine); err != nil {
		log.Fatal(err)
	}

	edit, err := ownership.Migrate(machine, "pool", "manager")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(edit.Message)

	// This stands in for c.Patch(ctx, machine, client.RawPatch(edit.PatchType, edit.Patch)).
	var stored metav1.PartialObjectMetadata
	if err := yaml.Unmarshal(edit.Patch, &stored); err != nil {
		log.Fatal(err)
	}
	for _, entry := range stored.ManagedFields {
		fields, _ := entry.FieldsV1.MarshalJSON()
		fmt.Println(entry.Manager, entry.Operation, string(fields))
	}
	// Output:
	// Manager "pool" takes over the fields of ["manager"].
	// pool Apply {"f:spec":{"f:image":{}}}
}

func ExampleMove() {
	machine := &metav1.ObjectMeta{} // any object, as the server holds it
	if err := yaml.Unmarshal([]byte(`
resourceVersion: "7"
managedFields:
- {manager: pool, operation: Apply, apiVersion: example.com/v1, fieldsType: FieldsV1,
   fieldsV1: {f:spec: {f:image: {}, f:replicas: {}}}}`), machine); err != nil {
		log.Fatal(err)
	}

	edit, err := ownership.Move(machine, "pool", "upgrader", "spec.image")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(edit.Message)

	// This stands in for c.Patch(ctx, machine, client.RawPatch(edit.PatchType, edit.Patch)).
	var stored metav1.PartialObjectMetadata
	if err := yaml.Unmarshal(edit.Patch, &stored); err != nil {
		log.Fatal(err)
	}
	for _, entry := range stored.ManagedFields {
		fields, _ := entry.FieldsV1.MarshalJSON()
		fmt.Println(entry.Manager, entry.Operation, string(fields))
	}
	// Output:
	// Manager "pool" hands spec.image to "upgrader".
	// pool Apply {"f:spec":{"f:replicas":{}}}
	// upgrader Apply {"f:spec":{"f:image":{}}}
}

func ExampleDrop() {
	machine := &metav1.ObjectMeta{} // any object, as the server holds it
	if err := yaml.Unmarshal([]byte(`
resourceVersion: "7"
managedFields:
- {manager: pool, operation: Apply, apiVersion: example.com/v1, fieldsType: FieldsV1,
   fieldsV1: {f:spec: {f:image: {}, f:replicas: {}}}}`), machine); err != nil {
		log.Fatal(err)
	}

	edit, err := ownership.Drop(machine, "pool", "spec.replicas")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(edit.Message)

	// This stands in for c.Patch(ctx, machine, client.RawPatch(edit.PatchType, edit.Patch)).
	var stored metav1.PartialObjectMetadata
	if err := yaml.Unmarshal(edit.Patch, &stored); err != nil {
		log.Fatal(err)
	}
	for _, entry := range stored.ManagedFields {
		fields, _ := entry.FieldsV1.MarshalJSON()
		fmt.Println(entry.Manager, entry.Operation, string(fields))
	}
	// Output:
	// Manager "pool" gives up spec.replicas.
	// pool Apply {"f:spec":{"f:image":{}}}
}

func ExampleOwners() {
	machine := &metav1.ObjectMeta{} // any object, as the server holds it
	if err := yaml.Unmarshal([]byte(`
resourceVersion: "7"
managedFields:
- {manager: kubectl-edit, operation: Update, apiVersion: example.com/v1, fieldsType: FieldsV1,
   fieldsV1: {f:spec: {f:image: {}}}}`), machine); err != nil {
		log.Fatal(err)
	}

	owners, err := ownership.Owners(machine, "spec.image")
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
