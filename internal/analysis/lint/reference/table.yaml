# The fields in which one object names or selects others. Row in row.go explains the columns.

# What a pod cannot start without.
- {from: pod, field: serviceAccountName|serviceAccount, to: ServiceAccount, required: true, except: [default]}
- {from: pod, field: initContainers|containers.envFrom.secretRef.name, to: Secret, required: true}
- {from: pod, field: initContainers|containers.envFrom.configMapRef.name, to: ConfigMap, required: true}
- {from: pod, field: initContainers|containers.env.valueFrom.secretKeyRef.name, to: Secret, key: key, required: true}
- {from: pod, field: initContainers|containers.env.valueFrom.configMapKeyRef.name, to: ConfigMap, key: key, required: true}
- {from: pod, field: volumes.secret.secretName, to: Secret, key: items.key, required: true}
- {from: pod, field: volumes.projected.sources.secret.name, to: Secret, key: items.key, required: true}
- {from: pod, field: volumes.configMap.name, to: ConfigMap, key: items.key, required: true, except: &roots [kube-root-ca.crt, istio-ca-root-cert, openshift-service-ca.crt]}
- {from: pod, field: volumes.projected.sources.configMap.name, to: ConfigMap, key: items.key, required: true, except: *roots}
- {from: pod, field: volumes.persistentVolumeClaim.claimName, to: PersistentVolumeClaim, required: true}
- {from: pod, field: imagePullSecrets.name, to: Secret, unchecked: true}

# Storage.
- from: PersistentVolumeClaim
  field: spec.storageClassName
  to: &storageClass StorageClass.storage.k8s.io
  class: true
  effect: &pending the claim stays Pending
  except: &platformStorage [default, standard*, local-path, hostpath, microk8s-hostpath, gp2, premium-rw*, managed*, azurefile*,
    do-block-storage*, hcloud-volumes, linode-block-storage*, civo-volume, oci-bv, csi-cinder-*, scw-bssd*, sbs-*, vultr-block-storage*]
- {from: StatefulSet.apps, field: spec.volumeClaimTemplates.spec.storageClassName, to: *storageClass, class: true, effect: *pending, except: *platformStorage}
- {from: pod, field: volumes.ephemeral.volumeClaimTemplate.spec.storageClassName, to: *storageClass, class: true, effect: *pending, except: *platformStorage}
- from: &volsync [ReplicationSource.volsync.backube, ReplicationDestination.volsync.backube]
  field: spec.restic|kopia|rclone|rsync|rsyncTLS.storageClassName|cacheStorageClassName
  to: *storageClass
  class: true
  effect: *pending
  except: *platformStorage
- {from: &cnpg Cluster.postgresql.cnpg.io, field: spec.storage|walStorage.storageClass, to: *storageClass, class: true, effect: *pending, except: *platformStorage}
- {from: *volsync, field: spec.sourcePVC, to: PersistentVolumeClaim, effect: nothing is backed up}
- {from: *volsync, field: spec.restic|kopia.repository, to: Secret, effect: nothing is backed up or restored}
- from: [ScheduledBackup.postgresql.cnpg.io, Backup.postgresql.cnpg.io, Database.postgresql.cnpg.io, Pooler.postgresql.cnpg.io]
  field: spec.cluster.name
  to: *cnpg
  effect: CloudNativePG does nothing for it

# Selectors, scaling and monitoring.
- {from: Service, field: spec.selector, selector: true, to: Pod, port: ports.targetPort, effect: the Service has no endpoints}
- {from: PodDisruptionBudget.policy, field: spec.selector, selector: true, to: Pod, effect: the budget protects nothing}
- {from: ServiceMonitor.monitoring.coreos.com, field: spec.selector, selector: true, to: Service, port: endpoints.port, effect: nothing is scraped}
- {from: PodMonitor.monitoring.coreos.com, field: spec.selector, selector: true, to: Pod, port: podMetricsEndpoints.port, effect: nothing is scraped}
- from: [GrafanaDashboard.grafana.integreatly.org, GrafanaDatasource.grafana.integreatly.org, GrafanaFolder.grafana.integreatly.org,
    GrafanaAlertRuleGroup.grafana.integreatly.org, GrafanaContactPoint.grafana.integreatly.org]
  field: spec.instanceSelector
  selector: true
  to: Grafana.grafana.integreatly.org
  effect: no Grafana gets it
- from: [HorizontalPodAutoscaler.autoscaling, ScaledObject.keda.sh, VerticalPodAutoscaler.autoscaling.k8s.io]
  field: spec.scaleTargetRef|targetRef.name
  to: [Deployment.apps, StatefulSet.apps, DaemonSet.apps, ReplicaSet.apps, Rollout.argoproj.io]
  effect: nothing is scaled

# RBAC.
- from: &bindings [RoleBinding.rbac.authorization.k8s.io, ClusterRoleBinding.rbac.authorization.k8s.io]
  field: roleRef.name
  to: [Role.rbac.authorization.k8s.io, ClusterRole.rbac.authorization.k8s.io]
  effect: the binding grants nothing
  except: [admin, edit, view, cluster-admin, "system:*", extension-apiserver-authentication-reader, "kubeadm:*", "eks:*", "gce:*",
    cluster-reader, cluster-monitoring-view, "flux-view*", "flux-edit*", "crd-controller*"]
- {from: *bindings, field: subjects.name, to: ServiceAccount, effect: the account that was meant is denied, except: [default]}

# Ingresses and routes.
- {from: &ingress Ingress.networking.k8s.io, field: spec.defaultBackend.service.name, to: Service, port: port.number|name, required: true}
- {from: *ingress, field: spec.rules.http.paths.backend.service.name, to: Service, port: port.number|name, required: true}
- from: *ingress
  field: spec.ingressClassName
  to: IngressClass.networking.k8s.io
  class: true
  effect: no controller serves the Ingress
  except: [traefik, gce*, alb, azure-application-gateway, webapprouting.kubernetes.azure.com, openshift-default]
- from: &routes [HTTPRoute.gateway.networking.k8s.io, GRPCRoute.gateway.networking.k8s.io, TLSRoute.gateway.networking.k8s.io,
    TCPRoute.gateway.networking.k8s.io, UDPRoute.gateway.networking.k8s.io]
  field: spec.parentRefs.name
  to: [&gateway Gateway.gateway.networking.k8s.io, Service]
  effect: the route is not attached
- {from: *routes, field: spec.rules.backendRefs.name, to: Service, port: port, required: true}
- {from: *routes, field: spec.rules.filters.requestMirror.backendRef.name, to: Service, port: port, required: true}
- from: *gateway
  field: spec.gatewayClassName
  to: GatewayClass.gateway.networking.k8s.io
  class: true
  effect: no controller serves the Gateway
  except: [gke-*, istio*, cilium, traefik, amazon-vpc-lattice, azure-alb-*]
- {from: *gateway, field: spec.listeners.tls.certificateRefs.name, to: Secret, unchecked: true}
- {from: *ingress, field: spec.tls.secretName, to: Secret, unchecked: true}
- from: [SecurityPolicy.gateway.envoyproxy.io, BackendTrafficPolicy.gateway.envoyproxy.io, ClientTrafficPolicy.gateway.envoyproxy.io,
    EnvoyExtensionPolicy.gateway.envoyproxy.io, EnvoyPatchPolicy.gateway.envoyproxy.io]
  field: spec.targetRefs|targetRef.name
  to: [*gateway, HTTPRoute.gateway.networking.k8s.io, GRPCRoute.gateway.networking.k8s.io, TLSRoute.gateway.networking.k8s.io,
    TCPRoute.gateway.networking.k8s.io, UDPRoute.gateway.networking.k8s.io]
  effect: the policy is not applied
- {from: [IngressRoute, IngressRouteTCP, IngressRouteUDP, HTTPProxy.projectcontour.io], field: spec.routes.services.name, to: Service, port: port, required: true}
- {from: Route.route.openshift.io, field: spec.to|alternateBackends.name, to: Service, required: true}
- {from: IngressRoute, field: spec.routes.middlewares.name, to: Middleware, effect: &dropped Traefik drops the router}
- {from: Middleware, field: spec.chain.middlewares.name, to: Middleware, effect: *dropped}
- {from: *ingress, field: "metadata.annotations[traefik.ingress.kubernetes.io/router.middlewares]", to: Middleware, effect: *dropped}

# Certificates and secrets.
- from: Certificate.cert-manager.io
  field: spec.issuerRef.name
  to: [Issuer.cert-manager.io, ClusterIssuer.cert-manager.io]
  effect: &notIssued the certificate is not issued or renewed
- {from: [*ingress, *gateway], field: "metadata.annotations[cert-manager.io/cluster-issuer]", to: ClusterIssuer.cert-manager.io, effect: *notIssued}
- from: [*ingress, *gateway]
  field: "metadata.annotations[cert-manager.io/issuer]"
  unless: "[cert-manager.io/issuer-kind]"
  to: [Issuer.cert-manager.io]
  effect: *notIssued
- from: ExternalSecret.external-secrets.io
  field: spec.secretStoreRef.name
  to: &stores [SecretStore.external-secrets.io, ClusterSecretStore.external-secrets.io]
  effect: &notWritten the secret is not written
- {from: PushSecret.external-secrets.io, field: spec.secretStoreRefs.name, to: *stores, effect: *notWritten}

# Flux's notifications and image automation.
- {from: Alert.notification.toolkit.fluxcd.io, field: spec.providerRef.name, to: Provider.notification.toolkit.fluxcd.io, effect: the alert goes to nobody}
- from: [Alert.notification.toolkit.fluxcd.io, Receiver.notification.toolkit.fluxcd.io]
  field: spec.eventSources|resources.name
  to: [&kustomization Kustomization.kustomize.toolkit.fluxcd.io, &release HelmRelease.helm.toolkit.fluxcd.io,
    &git GitRepository.source.toolkit.fluxcd.io, &oci OCIRepository.source.toolkit.fluxcd.io, &bucket Bucket.source.toolkit.fluxcd.io,
    &charts HelmRepository.source.toolkit.fluxcd.io, &chart HelmChart.source.toolkit.fluxcd.io,
    &images ImageRepository.image.toolkit.fluxcd.io, ImagePolicy.image.toolkit.fluxcd.io, ImageUpdateAutomation.image.toolkit.fluxcd.io]
  effect: this entry has no effect
- {from: ImagePolicy.image.toolkit.fluxcd.io, field: spec.imageRepositoryRef.name, to: *images, effect: the policy chooses no tag}
- {from: ImageUpdateAutomation.image.toolkit.fluxcd.io, field: spec.sourceRef.name, to: *git, effect: no image is updated}

# Flux's controllers report these themselves.
- {from: [*kustomization, *chart], field: spec.sourceRef.name, to: &sources [*git, *oci, *bucket, *charts, *chart, ExternalArtifact.source.toolkit.fluxcd.io], unchecked: true}
- {from: *release, field: spec.chart.spec.sourceRef.name, to: *sources, unchecked: true}
- {from: *release, field: spec.chartRef.name, to: *sources, unchecked: true}
- {from: *kustomization, field: spec.dependsOn.name, to: *kustomization, unchecked: true}
- {from: *release, field: spec.dependsOn.name, to: *release, unchecked: true}
- {from: *kustomization, field: spec.postBuild.substituteFrom.name, to: [ConfigMap, Secret], unchecked: true}
- {from: *release, field: spec.valuesFrom.name, to: [ConfigMap, Secret], unchecked: true}
- {from: [*git, *oci, *bucket, *charts], field: spec.secretRef|certSecretRef|proxySecretRef.name, to: Secret, unchecked: true}
