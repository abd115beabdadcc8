package specdiff_test

import (
	"regexp"
	"slices"
	"strings"
)

// A kind is a manifest with slots, written <<like this | or this | >>. Each choice of alternatives is a desired
// object, and going from one to another makes edits, removals and one-of switches.
type kind struct {
	apiVersion, name string
	body             string
	clusterScoped    bool
}

var slotPattern = regexp.MustCompile(`<<(.*?)>>`)

func (k kind) slots() [][]string {
	var slots [][]string
	for _, match := range slotPattern.FindAllStringSubmatch(k.manifest(), -1) {
		slots = append(slots, strings.Split(match[1], "|"))
	}
	return slots
}

func (k kind) manifest() string {
	const metadata = `labels: {app: a, <<tier: a, | tier: b, | >>}, <<annotations: {a.io/b: x, c: z}, | annotations: {c: z}, | >>`
	return "{apiVersion: " + k.apiVersion + ", kind: " + k.name + ", metadata: {" + metadata + "}, " + k.body + "}"
}

func (k kind) render(choice []int) string {
	slots, i := k.slots(), -1
	return slotPattern.ReplaceAllStringFunc(k.manifest(), func(string) string {
		i++
		return slots[i][choice[i]]
	})
}

// No scheduler has that name, so these pods never take room on a node.
const podSpec = `schedulerName: none,
  <<serviceAccountName: default, | >> <<nodeSelector: {a: x, b: x}, | nodeSelector: {a: x}, | >> <<hostIPC: true, | hostIPC: false, | >>
  <<tolerations: [{key: a, operator: Exists, effect: NoSchedule}, {key: b, value: x}], | tolerations: [{key: a, operator: Exists}, {key: b, value: x}], | tolerations: [{key: b}], | >>
  <<securityContext: {runAsUser: 0, seccompProfile: {type: Localhost, localhostProfile: p}}, | securityContext: {seccompProfile: {type: RuntimeDefault}}, | >>
  <<affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: z, namespaces: [a], labelSelector: {matchLabels: {a: b}}}}]}}, | affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: z, labelSelector: {matchLabels: {a: b}}}}]}}, | >>
  <<initContainers: [{name: i, image: i}, {name: j, image: j}], | initContainers: [{name: j, image: j}, {name: i, image: i}], | initContainers: [{name: j, image: j}], | >>
  volumes: [{name: v, <<emptyDir: {} | emptyDir: {sizeLimit: 1024Mi} | configMap: {name: c, items: [{key: k, path: p, mode: 256}]} | configMap: {name: c, items: [{key: k, path: p}]} | secret: {secretName: s} | downwardAPI: {items: [{path: p, fieldRef: {fieldPath: metadata.name}}]} | >>}],
  containers: [{name: app, image: <<db | 'db:latest' | 'db:1' | 'db:2'>>, <<imagePullPolicy: Never, | | >> <<args: [a, b], | args: [b, a], | args: [a], | >>
    <<ports: [{name: dns, containerPort: 53}, {name: udp, containerPort: 53, protocol: UDP}], | ports: [{name: dns, containerPort: 54}], | ports: [{name: dns, containerPort: 53, protocol: UDP}], | >>
    env: [{name: A, <<value: x | value: '' | valueFrom: {fieldRef: {fieldPath: metadata.name}} | valueFrom: {resourceFieldRef: {resource: limits.cpu}}>>}, <<{name: B, value: $(A)} | {name: A, value: again} | >>],
    resources: {<<requests: {cpu: 0.1m}, | requests: {cpu: 100m, memory: 0.5Gi}, | >> <<limits: {cpu: 1000m}, | limits: {cpu: 2}, | >>},
    <<volumeMounts: [{name: v, mountPath: /a, readOnly: true}], | volumeMounts: [{name: v, mountPath: /a, subPath: s}], | volumeMounts: [{name: v, mountPath: /b}], | >>
    <<livenessProbe: {httpGet: {port: 80}}, | livenessProbe: {httpGet: {port: 80, path: /x}, periodSeconds: 3}, | livenessProbe: {exec: {command: [x]}}, | livenessProbe: {grpc: {port: 80}}, | >>
  }, <<{name: extra, image: e} | >>]`

const (
	template = "template: {metadata: {labels: {app: a, <<v: '1.10' | v: '1.1' | >>}}, spec: {" + podSpec + "}}"
	selected = "selector: {matchLabels: {app: a}, <<matchExpressions: [{key: app, operator: Exists}] | | >>}, " + template
	job      = "template: {spec: {restartPolicy: <<Never | OnFailure>>, " + podSpec + "}}"
	rules    = `rules: [{apiGroups: [''], resources: [pods], verbs: <<[get, list] | [get]>>, <<resourceNames: [a] | >>}, <<{apiGroups: [apps], resources: [deployments], verbs: [get]} | >>]`
	binding  = `roleRef: {kind: ClusterRole, name: <<none-a | none-b>>}, <<subjects: [{kind: User, name: a}, {kind: Group, name: g}] | subjects: [{kind: ServiceAccount, name: a, namespace: x}] | subjects: [{kind: User, name: a}] | >>`
	// The selector picks no object, so these webhooks are never called.
	webhooks = `webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], objectSelector: {matchLabels: {never: x}}, <<failurePolicy: Ignore, timeoutSeconds: 1, | >>
  clientConfig: {<<url: 'https://127.0.0.1:1' | service: {name: none, namespace: default}>>}, <<namespaceSelector: {matchExpressions: [{key: a, operator: Exists}]}, | namespaceSelector: {matchLabels: {a: b}}, | >>
  rules: [{apiGroups: [none.example.com], apiVersions: [v1], resources: [xs], operations: <<[CREATE] | [CREATE, UPDATE]>>, <<scope: Namespaced | >>}]}]`
)

var workloads = []kind{
	{apiVersion: "apps/v1", name: "Deployment", body: `spec: {replicas: 0, <<strategy: {type: Recreate}, | strategy: {rollingUpdate: {maxSurge: 2}}, | strategy: {type: RollingUpdate}, | >> <<paused: true, | >> ` + selected + "}"},
	{apiVersion: "apps/v1", name: "StatefulSet", body: `spec: {replicas: 0, serviceName: <<a | b>>, <<podManagementPolicy: Parallel, | podManagementPolicy: OrderedReady, | >>
  <<updateStrategy: {type: OnDelete}, | updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}, | >> <<persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}, | >> <<revisionHistoryLimit: 3, | >>
  volumeClaimTemplates: [{metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], <<volumeMode: Filesystem, | >> resources: {requests: {storage: <<1Gi | 1024Mi | 2Gi>>}}}}], ` + selected + "}"},
	{apiVersion: "apps/v1", name: "DaemonSet", body: `spec: {<<updateStrategy: {type: OnDelete}, | updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}, | >> ` + selected + "}"},
	{apiVersion: "batch/v1", name: "CronJob", body: `spec: {schedule: <<'0 0 30 2 *' | '0 0 31 2 *'>>, <<suspend: true, | suspend: false, | >> <<concurrencyPolicy: Forbid, | >> jobTemplate: {spec: {` + job + "}}}"},
}

var kinds = slices.Concat(workloads, []kind{
	{apiVersion: "apps/v1", name: "ReplicaSet", body: "spec: {replicas: 0, " + selected + "}"},
	{apiVersion: "v1", name: "ReplicationController", body: "spec: {replicas: 0, " + template + "}"},
	{apiVersion: "v1", name: "PodTemplate", body: template},
	{apiVersion: "batch/v1", name: "Job", body: `spec: {suspend: true, parallelism: <<1 | 2>>, completions: <<1 | 2>>, <<backoffLimit: 1, | >> <<completionMode: Indexed, | >> ` + job + "}"},
	{apiVersion: "v1", name: "Pod", body: `spec: {schedulerName: none, automountServiceAccountToken: false, <<activeDeadlineSeconds: 5000, | activeDeadlineSeconds: 9000, | >> <<nodeSelector: {a: x}, | >>
  <<tolerations: [{key: a}], | >> containers: [{name: app, imagePullPolicy: Never, image: <<db | 'db:1'>>, <<args: [a], | >> <<resources: {limits: {cpu: 1}} | >>}]}`},
	{apiVersion: "v1", name: "Service", body: `spec: {<<type: NodePort, | type: LoadBalancer, | type: LoadBalancer, externalTrafficPolicy: Local, loadBalancerSourceRanges: [10.0.0.0/8], | type: LoadBalancer, loadBalancerClass: a.io/b, | type: ExternalName, externalName: example.com, | clusterIP: None, | type: ClusterIP, | >>
  <<sessionAffinity: ClientIP, | sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 5}}, | >> <<selector: {a: x, b: x}, | selector: {a: x}, | >> <<publishNotReadyAddresses: true, | >>
  ports: [{name: <<a | renamed>>, port: <<80 | 81>>, <<targetPort: 8080, | targetPort: http, | >> <<protocol: UDP | >>}, <<{name: b, port: 53} | >>]}`},
	{apiVersion: "v1", name: "ConfigMap", body: `<<data: {a: x, b.yaml: ''}, | data: {a: z}, | >> <<binaryData: {c: eA==}, | >> <<immutable: true | | | >>`},
	{apiVersion: "v1", name: "Secret", body: `<<stringData: {a: x, b: z}, | stringData: {a: z}, | >> <<data: {a: eA==, c: eA==}, | >> <<type: a.io/b, | type: Opaque, | >> <<immutable: true | | | >>`},
	{apiVersion: "v1", name: "ServiceAccount", body: `<<imagePullSecrets: [{name: a}, {name: b}], | imagePullSecrets: [{name: b}], | >> <<automountServiceAccountToken: false | automountServiceAccountToken: true | >>`},
	{apiVersion: "v1", name: "PersistentVolumeClaim", body: `spec: {storageClassName: <<none-a | none-b>>, accessModes: <<[ReadWriteOnce] | [ReadWriteMany]>>, <<volumeMode: Filesystem, | volumeMode: Block, | >> resources: {requests: {storage: <<1Gi | 1024Mi | 2Gi>>}}}`},
	{apiVersion: "v1", name: "PersistentVolume", clusterScoped: true, body: `spec: {storageClassName: <<none-c | none-d>>, accessModes: [ReadWriteOnce], capacity: {storage: <<1Gi | 2Gi>>}, <<persistentVolumeReclaimPolicy: Delete, | >> <<hostPath: {path: /a} | hostPath: {path: /b} | nfs: {server: s, path: /a}>>}`},
	{apiVersion: "v1", name: "LimitRange", body: `spec: {limits: [{type: Container, <<max: {cpu: 2}, | max: {cpu: 3}, | >> <<default: {cpu: 1000m}, | >> min: {cpu: 1m}}]}`},
	{apiVersion: "v1", name: "ResourceQuota", body: `spec: {hard: {pods: <<1k | 2000>>}, <<scopes: [Terminating] | >>}`},
	{apiVersion: "policy/v1", name: "PodDisruptionBudget", body: `spec: {<<minAvailable: 1, | minAvailable: 50%, | maxUnavailable: 0, | >> <<selector: {matchLabels: {a: x, b: x}} | selector: {matchLabels: {a: x}} | selector: {} | >>}`},
	{apiVersion: "autoscaling/v2", name: "HorizontalPodAutoscaler", body: `spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: none}, maxReplicas: 9, <<minReplicas: 2, | >> <<behavior: {scaleDown: {stabilizationWindowSeconds: 0}}, | behavior: {scaleUp: {selectPolicy: Min}}, | >>
  <<metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}] | metrics: [{type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: 1000m}}}] | metrics: [{type: Pods, pods: {metric: {name: m}, target: {type: AverageValue, averageValue: 5}}}] | >>}`},
	{apiVersion: "networking.k8s.io/v1", name: "NetworkPolicy", body: `spec: {podSelector: {<<matchLabels: {a: x} | >>}, <<policyTypes: [Ingress, Egress], | | >> <<egress: [{}], | egress: [{ports: [{port: 53, protocol: UDP}]}], | egress: [{ports: [{port: 53}]}], | >>
  <<ingress: [{from: [{podSelector: {}}, {ipBlock: {cidr: 10.0.0.0/8}}]}] | ingress: [{from: [{podSelector: {}, namespaceSelector: {}}]}] | ingress: [{from: [{podSelector: {}}]}] | >>}`},
	{apiVersion: "networking.k8s.io/v1", name: "Ingress", body: `spec: {<<ingressClassName: a, | >> defaultBackend: {<<service: {name: s, port: {number: 80}} | service: {name: s, port: {name: http}} | resource: {kind: K, name: r}>>},
  rules: [{<<host: a.example.com, | >> http: {paths: [{<<path: /a, | >> pathType: ImplementationSpecific, backend: {service: {name: s, port: {number: <<80 | 81>>}}}}]}}]}`},
	{apiVersion: "networking.k8s.io/v1", name: "IngressClass", clusterScoped: true, body: `spec: {controller: <<a.io/a | a.io/b>>, <<parameters: {kind: K, name: p} | >>}`},
	{apiVersion: "rbac.authorization.k8s.io/v1", name: "Role", body: rules},
	{apiVersion: "rbac.authorization.k8s.io/v1", name: "ClusterRole", clusterScoped: true, body: rules},
	{apiVersion: "rbac.authorization.k8s.io/v1", name: "RoleBinding", body: binding},
	{apiVersion: "rbac.authorization.k8s.io/v1", name: "ClusterRoleBinding", clusterScoped: true, body: binding},
	{apiVersion: "storage.k8s.io/v1", name: "StorageClass", clusterScoped: true, body: `provisioner: <<a.io/a | a.io/b>>, <<parameters: {a: x}, | >> <<reclaimPolicy: Retain, | reclaimPolicy: Delete, | >> <<allowVolumeExpansion: true, | >> <<mountOptions: [a, b] | mountOptions: [a] | >>`},
	{apiVersion: "scheduling.k8s.io/v1", name: "PriorityClass", clusterScoped: true, body: `value: <<0 | 5>>, <<description: d, | >> <<preemptionPolicy: Never | >>`},
	{apiVersion: "admissionregistration.k8s.io/v1", name: "ValidatingWebhookConfiguration", clusterScoped: true, body: webhooks},
	{apiVersion: "admissionregistration.k8s.io/v1", name: "MutatingWebhookConfiguration", clusterScoped: true, body: webhooks},
	{apiVersion: "specdiff.example.com/v1", name: "Widget", body: `spec: {size: <<1 | 2>>, <<enabled: false, | enabled: true, | >> <<backup: {schedule: a}, | backup: {schedule: a, keep: 0}, | >> <<config: {a: x, b: x}, | config: {a: x}, | >>
  <<ports: [{port: 1}, {port: 1, protocol: UDP, name: u}], | ports: [{port: 1, protocol: UDP}], | >> <<steps: [{run: a, retries: 5}, {run: b}] | steps: [{run: a}, {run: b}] | steps: [{run: b}, {run: a}] | >>}`},
})

const widgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.specdiff.example.com}
spec:
  group: specdiff.example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer}
              enabled: {type: boolean, default: true}
              backup: {type: object, properties: {schedule: {type: string}, keep: {type: integer, default: 7}}}
              config: {type: object, additionalProperties: {type: string}}
              steps: {type: array, items: {type: object, properties: {run: {type: string}, retries: {type: integer, default: 1}}}}
              ports:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [port, protocol]
                items: {type: object, required: [port], properties: {port: {type: integer}, protocol: {type: string, default: TCP}, name: {type: string}}}
`
