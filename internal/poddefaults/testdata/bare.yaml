# A pod spec that holds every struct that a template can, each with as little as the server accepts.
# A golden file of package revision is made from it, so new fields go into a file of their own.
serviceAccountName: db
overhead: {cpu: 0.1m}
runtimeClassName: any
resources: {limits: {cpu: 9000.1m}, requests: {cpu: 8000.1m}}
os: {name: linux}
hostAliases: [{ip: 192.0.2.1}]
imagePullSecrets: [{name: pull}]
dnsConfig: {options: [{name: ndots}]}
readinessGates: [{conditionType: a.io/b}]
schedulingGates: [{name: gate}]
resourceClaims: [{name: gpu, resourceClaimName: gpu}]
tolerations: [{key: a}]
topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}
    preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {}}]
  podAffinity:
    requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {}}]
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
    - {weight: 1, podAffinityTerm: {topologyKey: zone, labelSelector: {matchExpressions: [{key: a, operator: Exists}]}}}
initContainers:
- {name: init, image: busybox, resources: {requests: {cpu: 0.1m}}}
- {name: sidecar, image: "proxy:1", restartPolicy: Always, startupProbe: {httpGet: {port: 80}}}
containers:
- name: app
  image: app:latest
  ports: [{containerPort: 80}]
  resources: {limits: {cpu: 1000.1m, memory: 1.5Gi}, claims: [{name: gpu}]}
  resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
  restartPolicy: Never
  restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [1]}}]
  volumeMounts: [{name: unstated, mountPath: /tmp}]
  volumeDevices: [{name: claim, devicePath: /dev/data}]
  envFrom: [{configMapRef: {name: a}}, {secretRef: {name: a}}]
  env:
  - {name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
  - {name: B, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
  - {name: C, valueFrom: {configMapKeyRef: {name: a, key: a}}}
  - {name: D, valueFrom: {secretKeyRef: {name: a, key: a}}}
  - {name: E, valueFrom: {fileKeyRef: {volumeName: unstated, path: a, key: a}}}
  livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: A, value: b}]}}
  readinessProbe: {grpc: {port: 80}}
  startupProbe: {tcpSocket: {port: 80}}
  lifecycle: {postStart: {httpGet: {port: 80}}, preStop: {httpGet: {port: 80}}}
  securityContext:
    capabilities: {}
    seLinuxOptions: {}
    seccompProfile: {type: RuntimeDefault}
    appArmorProfile: {type: RuntimeDefault}
- name: hooks
  image: hooks:1
  lifecycle: {postStart: {exec: {command: ["true"]}}, preStop: {sleep: {seconds: 1}}}
volumes:
- {name: unstated}
- {name: host, hostPath: {path: /a}}
- {name: image, image: {reference: data}}
- {name: tagged-image, image: {reference: "data:1"}}
- {name: secret, secret: {secretName: a, items: [{key: a, path: a}]}}
- {name: config, configMap: {name: a}}
- {name: downward, downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.name}}]}}
- name: projected
  projected:
    sources:
    - downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.name}}]}
    - serviceAccountToken: {path: b}
    - secret: {name: a}
    - configMap: {name: a}
    - clusterTrustBundle: {name: a, path: c}
    - podCertificate: {signerName: a.io/b, keyType: ED25519, credentialBundlePath: d}
- name: ephemeral
  ephemeral:
    volumeClaimTemplate:
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1.0001}, limits: {storage: 2.0001}}
        dataSource: {kind: PersistentVolumeClaim, name: a}
        dataSourceRef: {kind: PersistentVolumeClaim, name: a}
- {name: claim, persistentVolumeClaim: {claimName: a}}
- {name: csi, csi: {driver: a.io}}
- {name: nfs, nfs: {server: a, path: /a}}
- {name: iscsi, iscsi: {targetPortal: a, iqn: "iqn.2001-04.com.example:a", lun: 0}}
- {name: rbd, rbd: {monitors: [a], image: a}}
- {name: azure-disk, azureDisk: {diskName: a, diskURI: "https://a.example/a"}}
- {name: azure-file, azureFile: {secretName: a, shareName: a}}
- {name: scaleio, scaleIO: {gateway: a, system: a, volumeName: a, secretRef: {name: a}}}
- {name: gce, gcePersistentDisk: {pdName: a}}
- {name: aws, awsElasticBlockStore: {volumeID: a}}
- {name: git, gitRepo: {repository: a}}
- {name: gluster, glusterfs: {endpoints: a, path: a}}
- {name: flex, flexVolume: {driver: a}}
- {name: cinder, cinder: {volumeID: a}}
- {name: ceph, cephfs: {monitors: [a]}}
- {name: flocker, flocker: {datasetName: a}}
- {name: fc, fc: {wwids: [a]}}
- {name: vsphere, vsphereVolume: {volumePath: a}}
- {name: quobyte, quobyte: {registry: "a:1", volume: a}}
- {name: photon, photonPersistentDisk: {pdID: a}}
- {name: portworx, portworxVolume: {volumeID: a}}
- {name: storageos, storageos: {volumeName: a}}
