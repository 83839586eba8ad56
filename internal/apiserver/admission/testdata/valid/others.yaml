# The fields and kinds that common.yaml leaves out, other than pods and volumes.
{apiVersion: v1, kind: Namespace, metadata: {name: kept}, spec: {finalizers: [example.com/keep]}}
---
apiVersion: v1
kind: Service
metadata:
  name: edge
  namespace: shop
  annotations:
    service.beta.kubernetes.io/load-balancer-source-ranges: 192.0.2.0/24, 198.51.100.0/24
    service.kubernetes.io/topology-mode: Auto
    service.kubernetes.io/topology-aware-hints: Auto
spec:
  type: LoadBalancer
  loadBalancerIP: 192.0.2.11
  allocateLoadBalancerNodePorts: false
  externalTrafficPolicy: Local
  internalTrafficPolicy: Local
  healthCheckNodePort: 30099
  publishNotReadyAddresses: true
  trafficDistribution: PreferClose
  ports: [{port: 443}]
---
apiVersion: v1
kind: Service
metadata: {name: dns, namespace: shop}
spec: {clusterIP: 10.32.0.53, clusterIPs: [10.32.0.53], ipFamilies: [IPv4], ipFamilyPolicy: SingleStack, ports: [{port: 53}]}
---
apiVersion: v1
kind: Endpoints
metadata: {name: printers, namespace: shop}
subsets:
  - addresses: [{ip: 192.0.2.21, hostname: hall, nodeName: one, targetRef: {kind: Pod, name: hall}}]
    notReadyAddresses: [{ip: 192.0.2.22}]
    ports: [{name: ipp, port: 631, protocol: TCP, appProtocol: example.com/ipp}, {name: snmp, port: 161, protocol: UDP}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: printers-1, namespace: shop}
addressType: FQDN
endpoints:
  - addresses: [hall.example.com]
    conditions: {ready: true, serving: true, terminating: false}
    targetRef: {kind: Pod, name: hall}
    deprecatedTopology: {rack: a}
    nodeName: one
    zone: a
    hints: {forZones: [{name: a}], forNodes: [{name: one}]}
ports: [{name: ipp, port: 631, appProtocol: example.com/ipp}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: assets, namespace: shop, annotations: {kubernetes.io/ingress.class: edge}}
spec:
  ingressClassName: edge
  rules: [{http: {paths: [{pathType: ImplementationSpecific, backend: {resource: {apiGroup: example.com, kind: Bucket, name: assets}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: db, namespace: shop}
spec: {podSelector: {}, ingress: [{from: [{podSelector: {matchLabels: {app: web}}}], ports: [{port: 5432}]}]}
---
{apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: {name: more}, spec: {cidrs: [10.64.0.0/16, "fd00::/112"]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen, namespace: shop}, immutable: true, data: {a: b}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: shop}, immutable: true, type: kubernetes.io/basic-auth, stringData: {username: a}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: quiet, namespace: shop}, automountServiceAccountToken: false}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: elastic}
provisioner: disk.example.com
allowVolumeExpansion: true
mountOptions: [noatime]
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: disk.example.com}
spec:
  podInfoOnMount: true
  storageCapacity: true
  requiresRepublish: true
  seLinuxMount: true
  nodeAllocatableUpdatePeriodSeconds: 60
  tokenRequests: [{audience: vault, expirationSeconds: 3600}]
---
{apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, metadata: {name: gold}, driverName: disk.example.com, parameters: {iops: "500"}}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: db, namespace: shop}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: db}, minReplicas: 1, maxReplicas: 3, targetCPUUtilizationPercentage: 70}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: queue, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: queue}
  maxReplicas: 5
  metrics:
    - {type: ContainerResource, containerResource: {name: memory, container: queue, target: {type: AverageValue, averageValue: 1Gi}}}
    - type: Object
      object:
        describedObject: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: web}
        metric: {name: requests, selector: {matchLabels: {verb: GET}}}
        target: {type: Value, value: "10"}
  behavior: {scaleUp: {tolerance: 50m, policies: [{type: Percent, value: 100, periodSeconds: 15}]}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db, namespace: shop}, spec: {maxUnavailable: 1}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: idle, namespace: shop}
spec:
  hard: {pods: "5", count/jobs.batch: "5", requests.example.com/gpu: "1"}
  scopes: [BestEffort, NotTerminating]
  scopeSelector: {matchExpressions: [{scopeName: CrossNamespacePodAffinity, operator: Exists}]}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: gold, namespace: shop}
spec:
  hard: {requests.storage: 1Ti, persistentvolumeclaims: "5"}
  scopeSelector: {matchExpressions: [{scopeName: VolumeAttributesClass, operator: In, values: [gold]}]}
---
apiVersion: v1
kind: LimitRange
metadata: {name: gpus, namespace: shop}
spec:
  limits:
    - {type: Container, default: {example.com/gpu: "1"}, defaultRequest: {example.com/gpu: "1"}}
    - {type: Pod, max: {memory: 8Gi}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: usual}, value: 10, globalDefault: true, description: For most pods.}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: heavy}
handler: kata
overhead: {podFixed: {cpu: 250m}}
scheduling: {tolerations: [{key: kata, operator: Exists}]}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: leader, namespace: shop}
spec:
  holderIdentity: one
  leaseDurationSeconds: 15
  leaseTransitions: 1
  acquireTime: "2024-01-02T03:04:05.000000Z"
  renewTime: "2024-01-02T03:04:05.000000Z"
  strategy: OldestEmulationVersion
  preferredHolder: two
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: shop}
webhooks:
  - name: change.shop.example.com
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    matchPolicy: Exact
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 5
    clientConfig: {url: "https://localhost/change", caBundle: ZHVtbXk=}
    namespaceSelector: {matchLabels: {team: none}}
    objectSelector: {matchLabels: {team: none}}
    matchConditions: [{name: never, expression: "false"}]
    rules: [{apiGroups: [example.com], apiVersions: ["*"], operations: ["*"], resources: ["orders/*", "*/scale", "*"]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: selective}
webhooks:
  - name: selective.shop.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    matchPolicy: Equivalent
    clientConfig: {service: {name: web, namespace: shop}}
    namespaceSelector: {matchLabels: {team: none}}
    objectSelector: {matchLabels: {team: none}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: audit}
spec:
  matchConstraints:
    matchPolicy: Exact
    namespaceSelector: {matchLabels: {team: shop}}
    objectSelector: {matchLabels: {team: shop}}
    resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [UPDATE], resources: [orders], resourceNames: [first]}]
    excludeResourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [DELETE], resources: [orders]}]
  matchConditions: [{name: named, expression: "has(object.metadata.name)"}]
  auditAnnotations: [{key: name, valueExpression: string(object.metadata.name)}]
  validations: [{expression: "true", messageExpression: "'never'"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: audit}
spec:
  policyName: audit
  validationActions: [Warn, Audit]
  paramRef: {selector: {matchLabels: {team: shop}}, parameterNotFoundAction: Deny}
  matchResources: {namespaceSelector: {matchLabels: {team: shop}}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.carts.example.com}
spec:
  group: carts.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  caBundle: ZHVtbXk=
  insecureSkipTLSVerify: false
  service: {name: web, namespace: shop, port: 8443}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: shop}
spec:
  priorityLevelConfiguration: {name: shop}
  matchingPrecedence: 500
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - {kind: ServiceAccount, serviceAccount: {name: web, namespace: shop}}
        - {kind: User, user: {name: clerk}}
        - {kind: Group, group: {name: shop}}
      resourceRules: [{verbs: [get, list], apiGroups: [""], resources: [pods], namespaces: [shop], clusterScope: false}]
      nonResourceRules: [{verbs: ["*"], nonResourceURLs: [/healthz, /metrics/*]}]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: shop}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 10
    lendablePercent: 20
    borrowingLimitPercent: 50
    limitResponse: {type: Queue, queuing: {queues: 16, handSize: 4, queueLengthLimit: 50}}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.example.com}
spec:
  selectors: [{cel: {expression: "device.driver == 'gpu.example.com'"}}]
  config: [{opaque: {driver: gpu.example.com, parameters: {sharing: true}}}]
  extendedResourceName: example.com/gpu
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: gpu, namespace: shop}
spec:
  metadata: {labels: {app: web}}
  spec:
    devices:
      requests:
        - name: one
          exactly:
            deviceClassName: gpu.example.com
            allocationMode: ExactCount
            count: 1
            adminAccess: false
            selectors: [{cel: {expression: "true"}}]
        - name: other
          firstAvailable: [{name: any, deviceClassName: gpu.example.com, allocationMode: ExactCount, count: 2, selectors: [{cel: {expression: "true"}}]}]
      constraints: [{requests: [one, other/any], matchAttribute: example.com/model}]
      config: [{requests: [one], opaque: {driver: gpu.example.com, parameters: {sharing: true}}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: gpu, namespace: shop}
spec: {devices: {requests: [{name: all, exactly: {deviceClassName: gpu.example.com, allocationMode: All}}]}}
