# What Kubernetes v1.34.3 made of bare.yaml. The cluster test of revision writes it with -record.
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
    - preference: {}
      weight: 1
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
      - matchExpressions:
        - key: a
          operator: Exists
  podAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
    - labelSelector: {}
      topologyKey: zone
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
    - podAffinityTerm:
        labelSelector:
          matchExpressions:
          - key: a
            operator: Exists
        topologyKey: zone
      weight: 1
containers:
- env:
  - name: A
    valueFrom:
      fieldRef:
        apiVersion: v1
        fieldPath: metadata.name
  - name: B
    valueFrom:
      resourceFieldRef:
        divisor: "0"
        resource: limits.cpu
  - name: C
    valueFrom:
      configMapKeyRef:
        key: a
        name: a
  - name: D
    valueFrom:
      secretKeyRef:
        key: a
        name: a
  - name: E
    valueFrom:
      fileKeyRef:
        key: a
        optional: false
        path: a
        volumeName: unstated
  envFrom:
  - configMapRef:
      name: a
  - secretRef:
      name: a
  image: app:latest
  imagePullPolicy: Always
  lifecycle:
    postStart:
      httpGet:
        path: /
        port: 80
        scheme: HTTP
    preStop:
      httpGet:
        path: /
        port: 80
        scheme: HTTP
  livenessProbe:
    failureThreshold: 3
    httpGet:
      httpHeaders:
      - name: A
        value: b
      path: /
      port: 80
      scheme: HTTP
    periodSeconds: 10
    successThreshold: 1
    timeoutSeconds: 1
  name: app
  ports:
  - containerPort: 80
    protocol: TCP
  readinessProbe:
    failureThreshold: 3
    grpc:
      port: 80
      service: ""
    periodSeconds: 10
    successThreshold: 1
    timeoutSeconds: 1
  resizePolicy:
  - resourceName: cpu
    restartPolicy: NotRequired
  resources:
    claims:
    - name: gpu
    limits:
      cpu: 1001m
      memory: 1536Mi
  restartPolicy: Never
  restartPolicyRules:
  - action: Restart
    exitCodes:
      operator: In
      values:
      - 1
  securityContext:
    appArmorProfile:
      type: RuntimeDefault
    capabilities: {}
    seLinuxOptions: {}
    seccompProfile:
      type: RuntimeDefault
  startupProbe:
    failureThreshold: 3
    periodSeconds: 10
    successThreshold: 1
    tcpSocket:
      port: 80
    timeoutSeconds: 1
  terminationMessagePath: /dev/termination-log
  terminationMessagePolicy: File
  volumeDevices:
  - devicePath: /dev/data
    name: claim
  volumeMounts:
  - mountPath: /tmp
    name: unstated
- image: hooks:1
  imagePullPolicy: IfNotPresent
  lifecycle:
    postStart:
      exec:
        command:
        - "true"
    preStop:
      sleep:
        seconds: 1
  name: hooks
  resources: {}
  terminationMessagePath: /dev/termination-log
  terminationMessagePolicy: File
dnsConfig:
  options:
  - name: ndots
dnsPolicy: ClusterFirst
hostAliases:
- ip: 192.0.2.1
imagePullSecrets:
- name: pull
initContainers:
- image: busybox
  imagePullPolicy: Always
  name: init
  resources:
    requests:
      cpu: 1m
  terminationMessagePath: /dev/termination-log
  terminationMessagePolicy: File
- image: proxy:1
  imagePullPolicy: IfNotPresent
  name: sidecar
  resources: {}
  restartPolicy: Always
  startupProbe:
    failureThreshold: 3
    httpGet:
      path: /
      port: 80
      scheme: HTTP
    periodSeconds: 10
    successThreshold: 1
    timeoutSeconds: 1
  terminationMessagePath: /dev/termination-log
  terminationMessagePolicy: File
os:
  name: linux
overhead:
  cpu: 1m
readinessGates:
- conditionType: a.io/b
resourceClaims:
- name: gpu
  resourceClaimName: gpu
resources:
  limits:
    cpu: 9001m
  requests:
    cpu: 8001m
restartPolicy: Always
runtimeClassName: any
schedulerName: default-scheduler
schedulingGates:
- name: gate
securityContext: {}
serviceAccount: db
serviceAccountName: db
terminationGracePeriodSeconds: 30
tolerations:
- key: a
topologySpreadConstraints:
- maxSkew: 1
  topologyKey: zone
  whenUnsatisfiable: DoNotSchedule
volumes:
- emptyDir: {}
  name: unstated
- hostPath:
    path: /a
    type: ""
  name: host
- image:
    pullPolicy: Always
    reference: data
  name: image
- image:
    pullPolicy: IfNotPresent
    reference: data:1
  name: tagged-image
- name: secret
  secret:
    defaultMode: 420
    items:
    - key: a
      path: a
    secretName: a
- configMap:
    defaultMode: 420
    name: a
  name: config
- downwardAPI:
    defaultMode: 420
    items:
    - fieldRef:
        apiVersion: v1
        fieldPath: metadata.name
      path: a
  name: downward
- name: projected
  projected:
    defaultMode: 420
    sources:
    - downwardAPI:
        items:
        - fieldRef:
            apiVersion: v1
            fieldPath: metadata.name
          path: a
    - serviceAccountToken:
        expirationSeconds: 3600
        path: b
    - secret:
        name: a
    - configMap:
        name: a
    - clusterTrustBundle:
        name: a
        path: c
    - podCertificate:
        credentialBundlePath: d
        keyType: ED25519
        signerName: a.io/b
- ephemeral:
    volumeClaimTemplate:
      metadata: {}
      spec:
        accessModes:
        - ReadWriteOnce
        dataSource:
          apiGroup: null
          kind: PersistentVolumeClaim
          name: a
        dataSourceRef:
          apiGroup: null
          kind: PersistentVolumeClaim
          name: a
        resources:
          limits:
            storage: 2001m
          requests:
            storage: 1001m
        volumeMode: Filesystem
  name: ephemeral
- name: claim
  persistentVolumeClaim:
    claimName: a
- csi:
    driver: a.io
  name: csi
- name: nfs
  nfs:
    path: /a
    server: a
- iscsi:
    iqn: iqn.2001-04.com.example:a
    iscsiInterface: default
    lun: 0
    targetPortal: a
  name: iscsi
- name: rbd
  rbd:
    image: a
    keyring: /etc/ceph/keyring
    monitors:
    - a
    pool: rbd
    user: admin
- azureDisk:
    cachingMode: ReadWrite
    diskName: a
    diskURI: https://a.example/a
    fsType: ext4
    kind: Shared
    readOnly: false
  name: azure-disk
- azureFile:
    secretName: a
    shareName: a
  name: azure-file
- name: scaleio
  scaleIO:
    fsType: xfs
    gateway: a
    secretRef:
      name: a
    storageMode: ThinProvisioned
    system: a
    volumeName: a
- gcePersistentDisk:
    pdName: a
  name: gce
- awsElasticBlockStore:
    volumeID: a
  name: aws
- gitRepo:
    repository: a
  name: git
- glusterfs:
    endpoints: a
    path: a
  name: gluster
- flexVolume:
    driver: a
  name: flex
- cinder:
    volumeID: a
  name: cinder
- cephfs:
    monitors:
    - a
  name: ceph
- flocker:
    datasetName: a
  name: flocker
- fc:
    wwids:
    - a
  name: fc
- name: vsphere
  vsphereVolume:
    volumePath: a
- name: quobyte
  quobyte:
    registry: a:1
    volume: a
- name: photon
  photonPersistentDisk:
    pdID: a
- name: portworx
  portworxVolume:
    volumeID: a
- name: storageos
  storageos:
    volumeName: a
