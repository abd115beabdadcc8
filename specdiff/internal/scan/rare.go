package scan

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/specdiff/internal/tree"
)

// lacksRareFields holds, for the widest structs, a test that their seldom used fields are all unset. Compiled
// code reads a field many times faster than reflection does. Only long-stable fields may be named here, since
// k8s.io/api drops others.
var lacksRareFields = map[reflect.Type]func(reflect.Value) bool{
	reflect.TypeFor[corev1.VolumeSource](): byPointer(func(v *corev1.VolumeSource) bool {
		return v.GCEPersistentDisk == nil && v.AWSElasticBlockStore == nil && v.GitRepo == nil && v.NFS == nil && v.ISCSI == nil &&
			v.Glusterfs == nil && v.RBD == nil && v.FlexVolume == nil && v.Cinder == nil && v.CephFS == nil && v.Flocker == nil &&
			v.FC == nil && v.AzureFile == nil && v.VsphereVolume == nil && v.Quobyte == nil && v.AzureDisk == nil &&
			v.PhotonPersistentDisk == nil && v.PortworxVolume == nil && v.ScaleIO == nil && v.StorageOS == nil
	}),
	reflect.TypeFor[corev1.PodSpec](): byPointer(func(s *corev1.PodSpec) bool {
		return s.EphemeralContainers == nil && s.ActiveDeadlineSeconds == nil && s.DeprecatedServiceAccount == "" && s.NodeName == "" &&
			!s.HostNetwork && !s.HostPID && !s.HostIPC && s.ShareProcessNamespace == nil && s.Hostname == "" && s.Subdomain == "" &&
			s.SchedulerName == "" && s.HostAliases == nil && s.Priority == nil && s.DNSConfig == nil && s.ReadinessGates == nil &&
			s.RuntimeClassName == nil && s.PreemptionPolicy == nil && s.Overhead == nil && s.SetHostnameAsFQDN == nil &&
			s.OS == nil && s.SchedulingGates == nil
	}),
	reflect.TypeFor[corev1.Container](): byPointer(func(c *corev1.Container) bool {
		return c.WorkingDir == "" && c.VolumeDevices == nil && c.StartupProbe == nil && c.Lifecycle == nil &&
			c.TerminationMessagePath == "" && c.TerminationMessagePolicy == "" && !c.Stdin && !c.StdinOnce && !c.TTY
	}),
}

func byPointer[T any](test func(*T) bool) func(reflect.Value) bool {
	return func(v reflect.Value) bool { return test(tree.As[*T](v.Addr())) }
}

// setRareFieldsApart finds which fields a struct's test covers by setting each in turn, so that no second list
// has to be kept in step with it.
func (p *Program) setRareFieldsApart(goType reflect.Type) {
	if p.lacksRare = lacksRareFields[goType]; p.lacksRare == nil {
		return
	}
	isRare := func(f field) bool {
		probe := reflect.New(goType).Elem()
		switch value := probe.Field(f.index); value.Kind() {
		case reflect.Pointer:
			value.Set(reflect.New(value.Type().Elem()))
		case reflect.Slice:
			value.Set(reflect.MakeSlice(value.Type(), 0, 0))
		case reflect.Map:
			value.Set(reflect.MakeMap(value.Type()))
		case reflect.String:
			value.SetString("set")
		case reflect.Bool:
			value.SetBool(true)
		}
		return !f.strict && !f.sent && !p.lacksRare(probe)
	}
	p.common, p.allCommon = slices.DeleteFunc(slices.Clone(p.fields), isRare), slices.DeleteFunc(slices.Clone(p.all), isRare)
}
