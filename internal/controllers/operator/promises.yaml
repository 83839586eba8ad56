# What the common makers of Secrets promise. The format is that of operators in .flate.yaml.

# External Secrets: a template replaces the fetched keys, unless it merges with them.
- apiVersion: external-secrets.io/v1
  kind: ExternalSecret
  promises: |
    <<- $spec := inputs.spec >>
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << (dig "spec" "target" "name" "" inputs) | default inputs.metadata.name | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>
      annotations: << dig "target" "template" "metadata" "annotations" (dig "metadata" "annotations" dict inputs) $spec | toJson >>
    stringData:
      <<- $template := dig "target" "template" dict $spec | default dict >>
      <<- $templated := or (get $template "data") (get $template "templateFrom") >>
      <<- range $key, $value := get $template "data" | default dict >>
      << $key | quote >>: << if contains "{{" $value >>""<< else >><< toJson $value >><< end >>
      <<- end >>
      <<- if or (not $templated) (eq (get $template "mergePolicy") "Merge") >>
      <<- range get $spec "data" | default list >>
      << .secretKey | quote >>: ""
      <<- end >>
      <<- if get $spec "dataFrom" >>
      "*": ""
      <<- end >>
      <<- end >>
      <<- if get $template "templateFrom" >>
      "*": ""
      <<- end >>

- apiVersion: external-secrets.io/v1
  kind: ClusterExternalSecret
  promises: |
    <<- $spec := inputs.spec.externalSecretSpec >>
    <<- range (dig "spec" "namespaces" list inputs) >>
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << dig "target" "name" "" $spec | default (dig "spec" "externalSecretName" "" inputs) | default inputs.metadata.name | quote >>
      namespace: << . | quote >>
    <<- end >>

# Sealed Secrets
- apiVersion: bitnami.com/v1alpha1
  kind: SealedSecret
  promises: |
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << inputs.metadata.name | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>
      annotations: << dig "spec" "template" "metadata" "annotations" dict inputs | toJson >>
    stringData:
      <<- range $key, $_ := (dig "spec" "encryptedData" dict inputs) >>
      << $key | quote >>: ""
      <<- end >>
      <<- range $key, $_ := (dig "spec" "template" "data" dict inputs) | default dict >>
      << $key | quote >>: ""
      <<- end >>

# cert-manager
- apiVersion: cert-manager.io/v1
  kind: Certificate
  promises: |
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << inputs.spec.secretName | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>
      annotations: << dig "spec" "secretTemplate" "annotations" dict inputs | toJson >>
    stringData:
      tls.crt: ""
      tls.key: ""
      ca.crt: ""
      <<- if or (dig "spec" "keystores" "" inputs) (dig "spec" "additionalOutputFormats" "" inputs) >>
      "*": ""
      <<- end >>

# 1Password
- apiVersion: onepassword.com/v1
  kind: OnePasswordItem
  promises: |
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << inputs.metadata.name | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>

# Vault Secrets Operator
- apiVersion: secrets.hashicorp.com/v1beta1
  kind: VaultStaticSecret
  promises: |
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << inputs.spec.destination.name | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>

- apiVersion: secrets.hashicorp.com/v1beta1
  kind: VaultDynamicSecret
  promises: |
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << inputs.spec.destination.name | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>

- apiVersion: secrets.hashicorp.com/v1beta1
  kind: VaultPKISecret
  promises: |
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << inputs.spec.destination.name | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>

# SOPS operator
- apiVersion: isindir.github.com/v1alpha3
  kind: SopsSecret
  promises: |
    <<- range inputs.spec.secretTemplates >>
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << .name | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>
    stringData:
      <<- range $key, $_ := get . "stringData" | default dict >>
      << $key | quote >>: ""
      <<- end >>
      <<- range $key, $_ := get . "data" | default dict >>
      << $key | quote >>: ""
      <<- end >>
    <<- end >>

# Infisical
- apiVersion: secrets.infisical.com/v1alpha1
  kind: InfisicalSecret
  promises: |
    <<- range append (dig "spec" "managedKubeSecretReferences" list inputs) (dig "spec" "managedSecretReference" dict inputs) | compact >>
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << .secretName | quote >>
      namespace: << .secretNamespace | quote >>
    <<- end >>

# Doppler
- apiVersion: secrets.doppler.com/v1alpha1
  kind: DopplerSecret
  promises: |
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << inputs.spec.managedSecret.name | quote >>
      namespace: << (dig "spec" "managedSecret" "namespace" "" inputs) | default inputs.metadata.namespace | quote >>

# Bitwarden
- apiVersion: k8s.bitwarden.com/v1
  kind: BitwardenSecret
  promises: |
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << inputs.spec.secretName | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>

# Azure Key Vault to Kubernetes
- apiVersion: spv.no/v2beta1
  kind: AzureKeyVaultSecret
  promises: |
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << inputs.spec.output.secret.name | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>

# Secrets Store CSI driver
- apiVersion: secrets-store.csi.x-k8s.io/v1
  kind: SecretProviderClass
  promises: |
    <<- range (dig "spec" "secretObjects" list inputs) >>
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << .secretName | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>
    stringData:
      <<- range get . "data" | default list >>
      << .key | quote >>: ""
      <<- end >>
    <<- end >>

# CloudNativePG
- apiVersion: postgresql.cnpg.io/v1
  kind: Cluster
  promises: |
    <<- range list "app" "superuser" "ca" "server" "replication" >>
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << print inputs.metadata.name "-" . | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>
    <<- end >>
    <<- range list "rw" "ro" "r" >>
    ---
    apiVersion: v1
    kind: Service
    metadata:
      name: << print inputs.metadata.name "-" . | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>
    <<- end >>

# Crunchy Postgres
- apiVersion: postgres-operator.crunchydata.com/v1beta1
  kind: PostgresCluster
  promises: |
    <<- range (dig "spec" "users" list inputs) | default (list (dict "name" inputs.metadata.name)) >>
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << print inputs.metadata.name "-pguser-" .name | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>
    <<- end >>

# Strimzi
- apiVersion: kafka.strimzi.io/v1beta2
  kind: KafkaUser
  promises: |
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << inputs.metadata.name | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>

# Object bucket claims, as in Rook
- apiVersion: objectbucket.io/v1alpha1
  kind: ObjectBucketClaim
  promises: |
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << inputs.metadata.name | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>
    stringData:
      AWS_ACCESS_KEY_ID: ""
      AWS_SECRET_ACCESS_KEY: ""
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: << inputs.metadata.name | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>
    data:
      BUCKET_HOST: ""
      BUCKET_NAME: ""
      BUCKET_PORT: ""
      BUCKET_REGION: ""
      BUCKET_SUBREGION: ""

# Tofu controller
- apiVersion: infra.contrib.fluxcd.io/v1alpha2
  kind: Terraform
  promises: |
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << inputs.spec.writeOutputsToSecret.name | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>

# Cluster API
- apiVersion: cluster.x-k8s.io/v1beta1
  kind: Cluster
  promises: |
    ---
    apiVersion: v1
    kind: Secret
    metadata:
      name: << print inputs.metadata.name "-kubeconfig" | quote >>
      namespace: << dig "metadata" "namespace" "" inputs | quote >>
    stringData:
      value: ""
