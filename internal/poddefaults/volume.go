package poddefaults

import corev1 "k8s.io/api/core/v1"

func volume(v *corev1.Volume) {
	fill(&v.VolumeSource, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	ifSet(v.HostPath, func(s *corev1.HostPathVolumeSource) { fillPointer(&s.Type, corev1.HostPathUnset) })
	ifSet(v.Image, func(s *corev1.ImageVolumeSource) { fillPullPolicy(&s.PullPolicy, s.Reference) })
	ifSet(v.Secret, func(s *corev1.SecretVolumeSource) {
		fillPointer(&s.DefaultMode, corev1.SecretVolumeSourceDefaultMode)
	})
	ifSet(v.ConfigMap, func(s *corev1.ConfigMapVolumeSource) {
		fillPointer(&s.DefaultMode, corev1.ConfigMapVolumeSourceDefaultMode)
	})
	ifSet(v.DownwardAPI, func(s *corev1.DownwardAPIVolumeSource) {
		fillPointer(&s.DefaultMode, corev1.DownwardAPIVolumeSourceDefaultMode)
		each(s.Items, downwardFile)
	})
	ifSet(v.Projected, func(s *corev1.ProjectedVolumeSource) {
		fillPointer(&s.DefaultMode, corev1.ProjectedVolumeSourceDefaultMode)
		each(s.Sources, projection)
	})
	ifSet(v.Ephemeral, func(s *corev1.EphemeralVolumeSource) { ifSet(s.VolumeClaimTemplate, claim) })
	ifSet(v.ISCSI, func(s *corev1.ISCSIVolumeSource) { fill(&s.ISCSIInterface, "default") })
	ifSet(v.RBD, func(s *corev1.RBDVolumeSource) {
		fill(&s.RBDPool, "rbd")
		fill(&s.RadosUser, "admin")
		fill(&s.Keyring, "/etc/ceph/keyring")
	})
	ifSet(v.AzureDisk, func(s *corev1.AzureDiskVolumeSource) {
		fillPointer(&s.CachingMode, corev1.AzureDataDiskCachingReadWrite)
		fillPointer(&s.FSType, "ext4")
		fillPointer(&s.ReadOnly, false)
		fillPointer(&s.Kind, corev1.AzureSharedBlobDisk)
	})
	ifSet(v.ScaleIO, func(s *corev1.ScaleIOVolumeSource) {
		fill(&s.StorageMode, "ThinProvisioned")
		fill(&s.FSType, "xfs")
	})
}

func downwardFile(f *corev1.DownwardAPIVolumeFile) { ifSet(f.FieldRef, fieldRef) }

func projection(p *corev1.VolumeProjection) {
	ifSet(p.DownwardAPI, func(s *corev1.DownwardAPIProjection) { each(s.Items, downwardFile) })
	ifSet(p.ServiceAccountToken, func(s *corev1.ServiceAccountTokenProjection) { fillPointer(&s.ExpirationSeconds, 3600) })
}

func claim(c *corev1.PersistentVolumeClaimTemplate) {
	fillPointer(&c.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	round(c.Spec.Resources.Limits)
	round(c.Spec.Resources.Requests)
}
