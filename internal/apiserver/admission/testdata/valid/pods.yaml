# The fields of pods and workloads that common.yaml leaves out.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hardened
  namespace: shop
  generateName: hardened-
  ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: knob, uid: "7", controller: true, blockOwnerDeletion: true}]
spec:
  paused: true
  strategy: {type: Recreate}
  selector: {matchLabels: {app: hardened}}
  template:
    metadata:
      labels: {app: hardened}
      annotations:
        controller.kubernetes.io/pod-deletion-cost: "10"
        container.apparmor.security.beta.kubernetes.io/app: localhost/app
        container.seccomp.security.alpha.kubernetes.io/app: localhost/app.json
        seccomp.security.alpha.kubernetes.io/pod: runtime/default
        scheduler.alpha.kubernetes.io/tolerations: '[{"key": "a", "operator": "Exists"}]'
    spec:
      os: {name: linux}
      serviceAccount: web
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostUsers: false
      hostname: hardened
      hostnameOverride: hardened.example.com
      setHostnameAsFQDN: false
      shareProcessNamespace: true
      schedulerName: packer
      schedulingGates: [{name: example.com/quota}]
      priority: 10
      preemptionPolicy: Never
      overhead: {cpu: 10m}
      resources: {requests: {cpu: "1", memory: 1Gi}, limits: {cpu: "2", memory: 2Gi, hugepages-2Mi: 8Mi}}
      resourceClaims: [{name: gpu, resourceClaimName: gpu}, {name: nic, resourceClaimTemplateName: nic}]
      securityContext:
        runAsGroup: 1000
        runAsNonRoot: true
        supplementalGroupsPolicy: Strict
        seLinuxChangePolicy: Recursive
        seLinuxOptions: {user: system_u, role: system_r, type: container_t, level: s0}
        seccompProfile: {type: RuntimeDefault}
        appArmorProfile: {type: RuntimeDefault}
        sysctls: [{name: kernel.shm_rmid_forced, value: "1"}, {name: net/core/somaxconn, value: "1024"}]
      containers:
        - name: app
          image: app:1
          args: [serve]
          workingDir: /srv
          stdin: true
          stdinOnce: true
          tty: true
          terminationMessagePath: /tmp/last-words
          ports: [{containerPort: 80, hostPort: 8080, hostIP: 127.0.0.1}]
          resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}, {resourceName: memory, restartPolicy: RestartContainer}]
          resources:
            requests: {cpu: 500m, hugepages-2Mi: 4Mi}
            limits: {cpu: "1", hugepages-2Mi: 4Mi, ephemeral-storage: 1Gi}
            claims: [{name: gpu, request: one}, {name: nic}]
          securityContext:
            runAsUser: 1000
            runAsGroup: 1000
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            procMount: Unmasked
            seLinuxOptions: {level: s0}
            seccompProfile: {type: Localhost, localhostProfile: app.json}
            appArmorProfile: {type: Localhost, localhostProfile: app}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: probed, namespace: shop}
spec:
  replicas: 2
  minReadySeconds: 5
  selector: {matchLabels: {app: probed}}
  template:
    metadata: {labels: {app: probed}}
    spec:
      nodeName: one
      hostIPC: true
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - {matchFields: [{key: metadata.name, operator: In, values: [one]}], matchExpressions: [{key: cores, operator: Gt, values: ["4"]}]}
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: zone, labelSelector: {matchLabels: {app: db}}, namespaceSelector: {matchLabels: {team: shop}},
              matchLabelKeys: [release], mismatchLabelKeys: [tenant]}
          preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: zone}}]
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, nodeAffinityPolicy: Ignore}]
      initContainers:
        - {name: first, image: "first:1", restartPolicy: Never, ports: [{containerPort: 81, hostPort: 81}],
          resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]}
      containers:
        - name: app
          image: app:1
          restartPolicy: Never
          restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]
          envFrom: [{configMapRef: {name: web, optional: true}}, {secretRef: {name: web, optional: true}}]
          env:
            - {name: A, valueFrom: {configMapKeyRef: {name: web, key: a, optional: true}}}
            - {name: B, valueFrom: {secretKeyRef: {name: web, key: b, optional: true}}}
            - {name: C, valueFrom: {resourceFieldRef: {containerName: app, resource: requests.cpu, divisor: 1m}}}
          livenessProbe: {tcpSocket: {host: localhost, port: 80}, initialDelaySeconds: 5, timeoutSeconds: 2, terminationGracePeriodSeconds: 5}
          readinessProbe: {grpc: {port: 9000, service: health}}
          lifecycle:
            postStart: {httpGet: {host: localhost, port: 80}}
            preStop: {exec: {command: [drain]}}
            stopSignal: SIGINT
          volumeDevices: [{name: disk, devicePath: /dev/disk}]
          volumeMounts: [{name: logs, mountPath: /logs, subPathExpr: $(A), readOnly: true, recursiveReadOnly: Enabled, mountPropagation: None}]
        - {name: side, image: "side:1", lifecycle: {preStop: {tcpSocket: {port: 80}}}}
      volumes: [{name: disk, persistentVolumeClaim: {claimName: disk, readOnly: true}}, {name: logs, emptyDir: {}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: windows, namespace: shop}
spec:
  minReadySeconds: 5
  revisionHistoryLimit: 2
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: windows}}
  template:
    metadata: {labels: {app: windows}}
    spec:
      os: {name: windows}
      hostNetwork: true
      securityContext:
        windowsOptions: {hostProcess: true, runAsUserName: 'NT AUTHORITY\SYSTEM', gmsaCredentialSpecName: agent, gmsaCredentialSpec: "{}"}
      containers:
        - {name: agent, image: "agent:1", securityContext: {windowsOptions: {hostProcess: true, runAsUserName: ContainerUser}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: queue, namespace: shop}
spec:
  replicas: 3
  minReadySeconds: 5
  revisionHistoryLimit: 2
  ordinals: {start: 1}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 2}}
  selector: {matchLabels: {app: queue}}
  template:
    metadata: {labels: {app: queue}}
    spec: {hostname: queue, containers: [{name: queue, image: "queue:1", volumeDevices: [{name: log, devicePath: /dev/log}]}]}
  volumeClaimTemplates:
    - {metadata: {name: log, labels: {app: queue}}, spec: {accessModes: [ReadWriteOncePod], volumeMode: Block, resources: {requests: {storage: 1Gi}}}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: legacy, namespace: shop}
spec:
  replicas: 1
  minReadySeconds: 5
  selector: {app: legacy}
  template: {metadata: {labels: {app: legacy}}, spec: {containers: [{name: app, image: "app:1"}]}}
---
{apiVersion: v1, kind: PodTemplate, metadata: {name: spare, namespace: shop}, template: {spec: {containers: [{name: app, image: "app:1"}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: shards, namespace: shop}
spec:
  completionMode: Indexed
  completions: 6
  parallelism: 2
  backoffLimitPerIndex: 1
  maxFailedIndexes: 5
  managedBy: example.com/queue
  suspend: true
  podReplacementPolicy: Failed
  podFailurePolicy: {rules: [{action: FailIndex, onExitCodes: {operator: NotIn, values: [0, 1]}}]}
  successPolicy: {rules: [{succeededIndexes: "0,2-4", succeededCount: 2}, {succeededCount: 5}]}
  manualSelector: true
  selector: {matchLabels: {job: shards}}
  template:
    metadata: {labels: {job: shards}}
    spec:
      restartPolicy: Never
      nodeSelector: {pool: batch}
      containers: [{name: shard, image: "shard:1", resizePolicy: [{resourceName: memory, restartPolicy: NotRequired}]}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: sweep, namespace: shop}
spec:
  schedule: "@hourly"
  suspend: true
  startingDeadlineSeconds: 60
  failedJobsHistoryLimit: 2
  jobTemplate:
    metadata: {labels: {app: sweep}}
    spec: {template: {spec: {restartPolicy: Never, containers: [{name: sweep, image: "sweep:1"}]}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: debug
  namespace: shop
  annotations: {container.apparmor.security.beta.kubernetes.io/debug: runtime/default}
spec:
  activeDeadlineSeconds: 600
  priority: 0
  preemptionPolicy: PreemptLowerPriority
  hostNetwork: true
  schedulingGates: [{name: example.com/quota}]
  nodeSelector: {pool: debug}
  tolerations: [{key: dedicated, operator: Exists}]
  containers: [{name: debug, image: "debug:1", ports: [{containerPort: 80}], env: [{name: A, value: b}]}]
  volumes: [{name: token, projected: {sources: [{configMap: {name: web}}]}}]
