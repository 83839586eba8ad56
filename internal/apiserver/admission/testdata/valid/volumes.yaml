# Every source of a volume, in a pod and in a PersistentVolume.
apiVersion: v1
kind: PodTemplate
metadata: {name: files, namespace: shop}
template:
  spec:
    serviceAccountName: web
    containers: [{name: app, image: "app:1"}]
    volumes:
      - {name: secret, secret: {secretName: web, optional: true, defaultMode: 256, items: [{key: a, path: a}]}}
      - {name: config, configMap: {name: web, optional: true}}
      - name: facts
        downwardAPI:
          defaultMode: 420
          items: [{path: cpu, mode: 256, resourceFieldRef: {containerName: app, resource: limits.cpu}}]
      - name: projected
        projected:
          defaultMode: 420
          sources:
            - serviceAccountToken: {path: token, audience: vault}
            - secret: {name: web, optional: true}
            - configMap: {name: web, optional: true, items: [{key: a, path: a}]}
      - {name: vault, csi: {driver: secrets.example.com, readOnly: true, fsType: tmpfs, volumeAttributes: {class: web}}}
      - {name: media, nfs: {server: nas, path: /media, readOnly: true}}
      - {name: model, image: {reference: "model:1", pullPolicy: IfNotPresent}}
      - {name: git, gitRepo: {repository: "https://git.example.com/a", revision: main, directory: site}}
      - name: scratch
        ephemeral:
          volumeClaimTemplate:
            metadata: {labels: {app: web}, annotations: {example.com/a: b}}
            spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: disks, namespace: shop}
template:
  spec:
    containers: [{name: app, image: "app:1"}]
    volumes:
      - {name: aws, awsElasticBlockStore: {volumeID: vol-1, fsType: ext4, partition: 1, readOnly: true}}
      - {name: gce, gcePersistentDisk: {pdName: disk, fsType: ext4, partition: 1, readOnly: true}}
      - {name: blob, azureDisk: {diskName: disk, diskURI: "https://example.com/disk.vhd", cachingMode: None, fsType: ext4, readOnly: true, kind: Shared}}
      - {name: share, azureFile: {secretName: azure, shareName: share, readOnly: true}}
      - {name: ceph, cephfs: {monitors: ["192.0.2.1:6789"], path: /, user: admin, secretFile: /etc/ceph, secretRef: {name: ceph}, readOnly: true}}
      - {name: rbd, rbd: {monitors: ["192.0.2.1:6789"], image: disk, fsType: ext4, pool: rbd, user: admin, keyring: /etc/ceph, secretRef: {name: ceph}, readOnly: true}}
      - {name: cinder, cinder: {volumeID: disk, fsType: ext4, readOnly: true, secretRef: {name: cinder}}}
      - {name: fc, fc: {targetWWNs: ["500a0982"], lun: 2, fsType: ext4, readOnly: true}}
      - {name: flex, flexVolume: {driver: example.com/flex, fsType: ext4, secretRef: {name: flex}, readOnly: true, options: {size: "1"}}}
      - {name: flocker, flocker: {datasetName: disk}}
      - {name: gluster, glusterfs: {endpoints: gluster, path: disk, readOnly: true}}
      - name: iscsi
        iscsi: {targetPortal: "192.0.2.1:3260", portals: ["192.0.2.2:3260"], iqn: "iqn.2001-04.com.example:disk", lun: 1, iscsiInterface: default,
          fsType: ext4, readOnly: true, chapAuthDiscovery: true, chapAuthSession: true, secretRef: {name: chap}, initiatorName: "iqn.2001-04.com.example:node"}
      - {name: photon, photonPersistentDisk: {pdID: disk, fsType: ext4}}
      - {name: portworx, portworxVolume: {volumeID: disk, fsType: ext4, readOnly: true}}
      - {name: quobyte, quobyte: {registry: "registry:7861", volume: disk, readOnly: true, user: root, group: root, tenant: shop}}
      - name: scaleio
        scaleIO: {gateway: "https://example.com", system: scaleio, secretRef: {name: scaleio}, sslEnabled: true, protectionDomain: a, storagePool: a,
          storageMode: ThinProvisioned, volumeName: disk, fsType: xfs, readOnly: true}
      - {name: storageos, storageos: {volumeName: disk, volumeNamespace: shop, fsType: ext4, readOnly: true, secretRef: {name: storageos}}}
      - {name: vsphere, vsphereVolume: {volumePath: disk.vmdk, fsType: ext4, storagePolicyName: gold, storagePolicyID: "1"}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: clone, namespace: shop}
spec:
  accessModes: [ReadWriteOnce]
  volumeName: disk
  volumeAttributesClassName: gold
  selector: {matchLabels: {tier: gold}}
  resources: {requests: {storage: 1Gi}, limits: {storage: 2Gi}}
  dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: nightly}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: borrowed, namespace: shop}
spec:
  accessModes: [ReadOnlyMany]
  resources: {requests: {storage: 1Gi}}
  dataSourceRef: {kind: PersistentVolumeClaim, name: data, namespace: default}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: csi}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  storageClassName: fast
  volumeAttributesClassName: gold
  volumeMode: Block
  mountOptions: [noatime]
  claimRef: {apiVersion: v1, kind: PersistentVolumeClaim, name: data, namespace: shop, uid: "7", resourceVersion: "1", fieldPath: spec}
  csi:
    driver: disk.example.com
    volumeHandle: disk
    fsType: ext4
    readOnly: true
    volumeAttributes: {tier: gold}
    controllerPublishSecretRef: {name: csi, namespace: shop}
    controllerExpandSecretRef: {name: csi, namespace: shop}
    nodeStageSecretRef: {name: csi, namespace: shop}
    nodeExpandSecretRef: {name: csi, namespace: shop}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: host}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  persistentVolumeReclaimPolicy: Recycle
  hostPath: {path: /srv}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: local}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  local: {path: /dev/sdb, fsType: ext4}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [one]}]}]}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: nfs}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  nfs: {server: nas, path: /media}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: aws}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  awsElasticBlockStore: {volumeID: vol-1}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: gce}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  gcePersistentDisk: {pdName: disk}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: azure-disk}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  azureDisk: {diskName: disk, diskURI: /subscriptions/1/disks/disk, kind: Managed}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: azure-file}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  azureFile: {secretName: azure, secretNamespace: shop, shareName: share, readOnly: true}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: cephfs}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  cephfs: {monitors: ["192.0.2.1"], path: /, user: admin, secretFile: /etc/ceph, secretRef: {name: ceph, namespace: shop}, readOnly: true}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: rbd}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  rbd: {monitors: ["192.0.2.1"], image: disk, fsType: ext4, pool: rbd, user: admin, keyring: /etc/ceph, secretRef: {name: ceph}, readOnly: true}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: cinder}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  cinder: {volumeID: disk, fsType: ext4, readOnly: true, secretRef: {name: cinder, namespace: shop}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: fc}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  fc: {wwids: ["3600508b"]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: flex}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  flexVolume: {driver: example.com/flex, fsType: ext4, secretRef: {name: flex}, readOnly: true, options: {size: "1"}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: flocker}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  flocker: {datasetUUID: "7"}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: gluster}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  glusterfs: {endpoints: gluster, endpointsNamespace: shop, path: disk, readOnly: true}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: iscsi}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  iscsi: {targetPortal: 192.0.2.1, portals: [192.0.2.2], iqn: eui.0123456789ABCDEF, lun: 1, iscsiInterface: default, fsType: ext4, readOnly: true,
    chapAuthDiscovery: true, chapAuthSession: true, secretRef: {name: chap, namespace: shop}, initiatorName: naa.0123456789ABCDEF0123456789ABCDEF}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: photon}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  photonPersistentDisk: {pdID: disk}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: portworx}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  portworxVolume: {volumeID: disk}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: quobyte}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  quobyte: {registry: "one:7861,two:7861", volume: disk}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: scaleio}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  scaleIO: {gateway: "https://example.com", system: scaleio, secretRef: {name: scaleio}, sslEnabled: true, protectionDomain: a, storagePool: a,
    storageMode: ThinProvisioned, volumeName: disk, fsType: xfs, readOnly: true}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: storageos}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  storageos: {volumeName: disk, volumeNamespace: shop, fsType: ext4, readOnly: true, secretRef: {name: storageos, namespace: shop}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: vsphere}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  vsphereVolume: {volumePath: disk.vmdk}
