# The objects that most repositories hold. Tests make mistakes in them.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {pod-security.kubernetes.io/warn: restricted, pod-security.kubernetes.io/warn-version: v1.30}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  labels: {app.kubernetes.io/name: web}
  annotations: {example.com/owner: shop team}
  finalizers: [example.com/keep]
spec:
  replicas: 2
  minReadySeconds: 5
  progressDeadlineSeconds: 300
  revisionHistoryLimit: 3
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 25%}}
  selector:
    matchLabels: {app: web}
    matchExpressions: [{key: tier, operator: In, values: [front]}]
  template:
    metadata:
      labels: {app: web, tier: front}
      annotations: {prometheus.io/port: "9090"}
    spec:
      serviceAccountName: web
      priorityClassName: shop
      runtimeClassName: sandbox
      hostname: web
      subdomain: shop
      os: {name: linux}
      terminationGracePeriodSeconds: 60
      imagePullSecrets: [{name: registry}]
      nodeSelector: {kubernetes.io/os: linux}
      hostAliases: [{ip: 192.0.2.7, hostnames: [db.internal]}]
      dnsPolicy: None
      dnsConfig: {nameservers: [192.0.2.53], searches: [shop.svc], options: [{name: ndots, value: "2"}]}
      readinessGates: [{conditionType: example.com/ready}]
      securityContext:
        runAsUser: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        supplementalGroups: [44]
        seccompProfile: {type: RuntimeDefault}
        sysctls: [{name: net.ipv4.ip_unprivileged_port_start, value: "0"}]
      tolerations:
        - {key: dedicated, operator: Equal, value: shop, effect: NoSchedule}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
      topologySpreadConstraints:
        - {maxSkew: 1, minDomains: 2, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule,
          nodeTaintsPolicy: Honor, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [pod-template-hash]}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]}]
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 10, preference: {matchExpressions: [{key: fast, operator: Exists}]}}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, podAffinityTerm: {topologyKey: kubernetes.io/hostname, namespaces: [shop], labelSelector: {matchLabels: {app: web}}}}
      initContainers:
        - {name: migrate, image: example.com/web:1.2.3, command: [migrate]}
        - {name: proxy, image: example.com/proxy:2, restartPolicy: Always, startupProbe: {tcpSocket: {port: 15000}}}
      containers:
        - name: web
          image: example.com/web:1.2.3
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          ports: [{name: http, containerPort: 8080}, {name: dns, containerPort: 5353, hostPort: 5353, protocol: UDP}]
          envFrom: [{configMapRef: {name: web}, prefix: WEB_}, {secretRef: {name: web}}]
          env:
            - {name: MODE, value: live}
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: APP, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: "metadata.labels['app']"}}}
            - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
            - {name: TOKEN, valueFrom: {secretKeyRef: {name: web, key: token}}}
          resources:
            requests: {cpu: 100m, memory: 128Mi, example.com/gpu: "1"}
            limits: {memory: 256Mi, example.com/gpu: "1"}
          livenessProbe: {httpGet: {path: /live, port: http, scheme: HTTP, httpHeaders: [{name: X-Probe, value: live}]}, periodSeconds: 10}
          readinessProbe: {grpc: {port: 9000}, successThreshold: 2}
          startupProbe: {exec: {command: [check]}, failureThreshold: 30}
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          securityContext:
            allowPrivilegeEscalation: false
            privileged: false
            capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}
            appArmorProfile: {type: Localhost, localhostProfile: web}
          volumeMounts:
            - {name: config, mountPath: /etc/web.ini, subPath: web.ini, readOnly: true}
            - {name: host, mountPath: /host, mountPropagation: HostToContainer}
      volumes:
        - {name: config, configMap: {name: web, defaultMode: 420, items: [{key: web.ini, path: web.ini, mode: 256}]}}
        - {name: secret, secret: {secretName: web}}
        - {name: host, hostPath: {path: /var/log, type: Directory}}
        - {name: cache, emptyDir: {medium: Memory, sizeLimit: 64Mi}}
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: media, nfs: {server: nas, path: /media}}
        - {name: vault, csi: {driver: secrets.example.com, nodePublishSecretRef: {name: web}}}
        - {name: scratch, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
        - name: projected
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - secret: {name: web, items: [{key: token, path: other}]}
              - downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  serviceName: db
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Retain}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: "db:17", volumeMounts: [{name: data, mountPath: /data}]}]}
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 8Gi}}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: shop}
spec:
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%, maxSurge: 0}}
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {hostNetwork: true, hostPID: true, containers: [{name: agent, image: "agent:1", ports: [{containerPort: 9100, hostPort: 9100}]}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: import, namespace: shop}
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 2
  backoffLimit: 3
  ttlSecondsAfterFinished: 60
  podFailurePolicy:
    rules:
      - {action: FailJob, onExitCodes: {containerName: import, operator: In, values: [1, 42]}}
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
  template:
    spec: {restartPolicy: Never, containers: [{name: import, image: "import:1"}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report, namespace: shop}
spec:
  schedule: 30 2 * * 1
  timeZone: Europe/Oslo
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      activeDeadlineSeconds: 600
      template:
        spec: {restartPolicy: OnFailure, containers: [{name: report, image: "report:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: probe, namespace: shop}
spec:
  restartPolicy: Never
  priorityClassName: system-cluster-critical
  containers: [{name: probe, image: "probe:1", resources: {limits: {cpu: "1"}}}]
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec:
  type: LoadBalancer
  selector: {app: web}
  externalTrafficPolicy: Local
  loadBalancerClass: example.com/edge
  loadBalancerSourceRanges: [192.0.2.0/24]
  externalIPs: [192.0.2.10]
  ipFamilyPolicy: PreferDualStack
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 600}}
  ports: [{name: http, port: 80, targetPort: http, appProtocol: http}, {name: dns, port: 53, targetPort: 5353, protocol: UDP, nodePort: 30053}]
---
{apiVersion: v1, kind: Service, metadata: {name: db, namespace: shop}, spec: {clusterIP: None, selector: {app: db}}}
---
{apiVersion: v1, kind: Service, metadata: {name: mail, namespace: shop}, spec: {type: ExternalName, externalName: mail.example.com}}
---
apiVersion: v1
kind: Endpoints
metadata: {name: nas, namespace: shop}
subsets: [{addresses: [{ip: 192.0.2.20}], ports: [{name: http, port: 80}]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: nas-1, namespace: shop}
addressType: IPv4
endpoints: [{addresses: [192.0.2.20], hostname: nas}]
ports: [{name: http, port: 80, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: shop}
spec:
  ingressClassName: edge
  defaultBackend: {service: {name: web, port: {number: 80}}}
  tls: [{hosts: ["*.example.com"], secretName: web-tls}]
  rules:
    - host: shop.example.com
      http: {paths: [{path: /cart, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: edge}
spec: {controller: example.com/edge, parameters: {apiGroup: example.com, kind: Edge, name: edge, scope: Namespace, namespace: shop}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web, namespace: shop}
spec:
  podSelector: {matchLabels: {app: web}}
  policyTypes: [Ingress, Egress]
  ingress: [{from: [{namespaceSelector: {matchLabels: {team: shop}}}], ports: [{port: http}]}]
  egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}], ports: [{port: 5000, endPort: 5010, protocol: TCP}]}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: shop}, data: {web.ini: mode=live}, binaryData: {logo.png: aW1hZ2U=}}
---
{apiVersion: v1, kind: Secret, metadata: {name: web, namespace: shop}, stringData: {token: dummy}}
---
{apiVersion: v1, kind: Secret, metadata: {name: web-tls, namespace: shop}, type: kubernetes.io/tls, data: {tls.crt: ZHVtbXk=, tls.key: ZHVtbXk=}}
---
{apiVersion: v1, kind: Secret, metadata: {name: registry, namespace: shop}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{}"}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: shop}, secrets: [{name: web}], imagePullSecrets: [{name: registry}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: shop}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: fast
  volumeMode: Filesystem
  resources: {requests: {storage: 1Gi}}
  dataSourceRef: {apiGroup: example.com, kind: Backup, name: data}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 10Gi}
  persistentVolumeReclaimPolicy: Retain
  local: {path: /mnt/disk}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [one]}]}]}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: share}
spec:
  accessModes: [ReadWriteMany]
  capacity: {storage: 1Ti}
  csi: {driver: share.example.com, volumeHandle: share, nodePublishSecretRef: {name: web, namespace: shop}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: example.com/fast
reclaimPolicy: Delete
volumeBindingMode: WaitForFirstConsumer
parameters: {type: ssd}
allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [a]}]}]
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: share.example.com}
spec: {attachRequired: false, fsGroupPolicy: File, volumeLifecycleModes: [Persistent]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
    - {type: Pods, pods: {metric: {name: requests}, target: {type: AverageValue, averageValue: "100"}}}
    - {type: External, external: {metric: {name: queue}, target: {type: Value, value: "30"}}}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 300, selectPolicy: Min, policies: [{type: Pods, value: 1, periodSeconds: 60}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec: {minAvailable: 50%, unhealthyPodEvictionPolicy: AlwaysAllow, selector: {matchLabels: {app: web}}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: shop, namespace: shop}
spec:
  hard: {pods: "50", requests.cpu: "10"}
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [shop]}]}
---
apiVersion: v1
kind: LimitRange
metadata: {name: shop, namespace: shop}
spec:
  limits:
    - {type: Container, min: {cpu: 10m}, defaultRequest: {cpu: 100m}, default: {cpu: "1"}, max: {cpu: "4"}, maxLimitRequestRatio: {cpu: "100"}}
    - {type: PersistentVolumeClaim, max: {storage: 1Ti}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: shop}, value: 1000, preemptionPolicy: Never}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandbox}, handler: runsc, scheduling: {nodeSelector: {sandbox: "true"}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: web, namespace: shop}
rules: [{apiGroups: [""], resources: [configmaps], resourceNames: [web], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "shop:metrics"}
rules: [{nonResourceURLs: [/metrics], verbs: [get]}]
aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/metrics: "true"}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: web}
subjects: [{kind: ServiceAccount, name: web}, {kind: Group, apiGroup: rbac.authorization.k8s.io, name: shop}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "shop:metrics"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "shop:metrics"}
subjects: [{kind: ServiceAccount, name: web, namespace: shop}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: shop}
webhooks:
  - name: check.shop.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig: {service: {name: web, namespace: shop, path: /check, port: 443}}
    matchConditions: [{name: named, expression: "object.metadata.name != 'x'"}]
    rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [orders], scope: Namespaced}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: shop}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]
  variables: [{name: most, expression: int(params.data.most)}]
  validations: [{expression: object.spec.replicas <= variables.most, message: too many replicas, reason: Invalid}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: shop}
spec: {policyName: shop, validationActions: [Deny], paramRef: {name: web, namespace: shop, parameterNotFoundAction: Allow}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.orders.example.com}
spec: {group: orders.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {name: web, namespace: shop}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size}]
      schema:
        openAPIV3Schema:
          type: object
          description: A widget.
          properties:
            status: {type: object}
            spec:
              type: object
              required: [size]
              x-kubernetes-validations: [{rule: self.size <= self.most, message: size must not exceed most}]
              properties:
                size: {type: integer, minimum: 1, description: How large it is.}
                most: {type: integer, default: 10}
                colour: {type: string, enum: [red, blue], x-kubernetes-validations: [{rule: self == oldSelf, message: colour is immutable}]}
                port: {x-kubernetes-int-or-string: true}
                empty: {type: object}
                labels: {type: object, additionalProperties: {type: string, pattern: "^[a-z]+$"}}
                values:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties: {known: {type: object, properties: {flag: {type: boolean}}}}
                parts:
                  type: array
                  maxItems: 8
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}, since: {type: string, format: date-time}}}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: knob, namespace: shop}
spec:
  size: 3
  colour: red
  port: http
  empty: {}
  labels: {room: hall}
  values: {anything: [1], known: {flag: true}}
  parts: [{name: cap, since: "2024-01-02T03:04:05Z"}]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: shop, namespace: shop}
spec:
  interval: 10m
  prune: true
  path: ./shop
  sourceRef: {kind: GitRepository, name: shop}
  dependsOn: [{name: base}]
  postBuild: {substitute: {MODE: live}, substituteFrom: [{kind: ConfigMap, name: web}]}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: shop}
spec:
  interval: 1h
  chart: {spec: {chart: shop, version: 1.x, sourceRef: {kind: HelmRepository, name: shop}}}
  install: {crds: CreateReplace, remediation: {retries: 3}}
  values: {replicas: 2}
