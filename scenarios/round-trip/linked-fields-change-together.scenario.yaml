version: 1
name: linked-fields-change-together
about: Changes that are valid only together, or only once a claim is bound, are stored too.
tags: [round-trip]
steps:
  - apply:
      files: &all [../manifests/shop.yaml, ../manifests/agent.yaml, ../manifests/uploads.yaml]
      objects:
        - &class {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: growing}, provisioner: disks.example, allowVolumeExpansion: true}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: sealed, finalizers: [shop.example/a]}, immutable: false}
        - apiVersion: v1
          kind: PersistentVolume
          metadata: {name: archive}
          spec: &volume {accessModes: [ReadOnlyMany], capacity: {storage: 1Gi}, hostPath: {path: /archive}, storageClassName: manual}
        - apiVersion: v1
          kind: Service
          metadata: {name: front}
          spec: {type: NodePort, externalTrafficPolicy: Cluster, sessionAffinity: None, ports: [{name: web, port: 80, nodePort: 30080}]}
        - apiVersion: networking.k8s.io/v1
          kind: Ingress
          metadata: {name: door}
          spec: {rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: front, port: {number: 80}}}}]}}]}
        - apiVersion: networking.k8s.io/v1
          kind: NetworkPolicy
          metadata: {name: office}
          spec: {podSelector: {}, ingress: [{from: [{ipBlock: {cidr: 192.0.2.0/24}}], ports: [{port: 80, endPort: 90}]}]}
      overlay:
        PersistentVolumeClaim/uploads: {spec: {storageClassName: growing}}
        DaemonSet/agent: {spec: {updateStrategy: {type: OnDelete}}}
        Deployment/shop:
          spec:
            paused: true
            template:
              spec:
                securityContext: {seccompProfile: {type: Localhost, localhostProfile: shop.json}}
                tolerations: [{operator: Exists, effect: NoExecute, tolerationSeconds: 60}]
                affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}}
                volumes: [{name: old, emptyDir: {}}]
                containers:
                  - {name: server, image: images.example/shop:1, ports: [{name: web, containerPort: 80}], env: [{name: OLD, value: a}], volumeMounts: [{name: old, mountPath: /old}]}
                  - {name: old, image: images.example/helper:1}
  - apply:
      files: *all
      objects:
        - *class
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: sealed, finalizers: [shop.example/b]}, immutable: true}
        - {apiVersion: v1, kind: PersistentVolume, metadata: {name: archive}, spec: {<<: *volume, capacity: {storage: 2Gi}}}
        - apiVersion: v1
          kind: Service
          metadata: {name: front}
          spec: {type: LoadBalancer, externalTrafficPolicy: Local, sessionAffinity: ClientIP, ports: [{name: web, port: 443, nodePort: 30443}]}
        - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: door}, spec: {defaultBackend: {service: {name: front, port: {name: web}}}}}
        - apiVersion: networking.k8s.io/v1
          kind: NetworkPolicy
          metadata: {name: office}
          spec: {podSelector: {}, ingress: [{from: [{ipBlock: {cidr: 198.51.100.0/24}}], ports: [{port: 440, endPort: 450}]}]}
      overlay:
        PersistentVolumeClaim/uploads: {spec: {storageClassName: growing, resources: {requests: {storage: 3Gi}}}}
        DaemonSet/agent: {spec: {updateStrategy: {type: RollingUpdate}}}
        Deployment/shop:
          spec:
            paused: true
            template:
              spec:
                securityContext: {seccompProfile: {type: RuntimeDefault}}
                tolerations: [{operator: Exists, effect: NoSchedule}]
                affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [b]}]}]}}}
                volumes: [{name: new, emptyDir: {}}]
                containers:
                  - {name: server, image: images.example/shop:1, ports: [{name: web, containerPort: 443}], env: [{name: NEW, value: a}], volumeMounts: [{name: new, mountPath: /new}]}
                  - {name: new, image: images.example/helper:1}
    expect:
      objects:
        ConfigMap/sealed: {absent: ['.metadata.finalizers[="shop.example/a"]']}
        Ingress/door: {absent: [.spec.rules]}
        Service/front: {absent: ['.spec.ports[port=80]']}
        Deployment/shop:
          absent:
            - .spec.template.spec.volumes[name="old"]
            - .spec.template.spec.containers[name="old"]
            - .spec.template.spec.containers[name="server"].env[name="OLD"]
            - .spec.template.spec.containers[name="server"].ports[containerPort=80]
