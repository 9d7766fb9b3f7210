version: 1
name: one-change-disturbs-nothing-else
about: A change to one object restarts no other workload, and takes nothing that others have added or made.
tags: [round-trip]
steps:
  - apply: &release
      files:
        - ../manifests/settings.yaml
        - ../manifests/login.yaml
        - ../manifests/front.yaml
        - ../manifests/shop.yaml
        - ../manifests/ledger.yaml
        - ../manifests/agent.yaml
        - ../manifests/migrate.yaml
        - ../manifests/uploads.yaml
      overlay: &small
        StatefulSet/ledger: {spec: {replicas: 1}}
        Deployment/shop:
          spec:
            replicas: 1
            template: {spec: {containers: [{name: server, image: images.example/shop:1, envFrom: [{configMapRef: {name: settings}}]}]}}
  - name: others mark what was applied
    edit:
      object: ConfigMap/settings
      manager: platform
      patch: &marks
        metadata:
          labels: {platform.example/team: amber}
          annotations: {platform.example/audited: "yes"}
          finalizers: [platform.example/backup]
          ownerReferences: [{apiVersion: platform.example/v1, kind: Tenant, name: shop, uid: 6f1c2a34-0000-4000-8000-000000000001}]
  - edit: {object: Deployment/shop, manager: platform, patch: *marks}
  - edit: {object: Service/front, manager: platform, patch: *marks}
  - edit: {object: Secret/login, manager: platform, patch: *marks}
  - edit: {object: StatefulSet/ledger, manager: platform, patch: *marks}
  - edit: {object: PersistentVolumeClaim/uploads, manager: platform, patch: *marks}
  - edit:
      object: Job/migrate
      manager: platform
      patch: {metadata: {ownerReferences: [{apiVersion: platform.example/v1, kind: Run, name: shop, uid: 6f1c2a34-0000-4000-8000-000000000002, controller: true}]}}
  - edit: {object: StatefulSet/ledger, manager: kubectl-rollout, patch: {spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: "2030-01-02T03:04:05Z"}}}}}}
  - edit: {object: Deployment/shop, manager: kubectl-rollout, patch: {spec: {paused: true}}}
  - name: others make what a tool might take for litter
    edit: {create: {apiVersion: v1, kind: Secret, metadata: {name: login-old}}}
  - edit: {create: {apiVersion: v1, kind: Namespace, metadata: {name: empty}}}
  - edit: {create: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: unused}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
  - edit: {create: {apiVersion: batch/v1, kind: Job, metadata: {name: done}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: shell, image: images.example/shell:1}]}}}}}
  - edit: {create: {apiVersion: apps/v1, kind: Deployment, metadata: {name: theirs}, spec: {replicas: 0, selector: {matchLabels: {app: theirs}}, template: {metadata: {labels: {app: theirs}}, spec: {containers: [{name: shell, image: images.example/shell:1}]}}}}}
  - edit: {create: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings-old, labels: {app: shop}}}}
  - edit: {create: {apiVersion: v1, kind: Pod, metadata: {name: debug}, spec: {containers: [{name: shell, image: images.example/shell:1}]}}}
  - name: configuration changes
    apply:
      <<: *release
      overlay: &configured
        <<: *small
        ConfigMap/settings: {data: {edition: second}}
        Secret/login: {metadata: {labels: {edition: second}}}
    expect:
      outcomes: {ConfigMap/settings: configured, Deployment/shop: unchanged, StatefulSet/ledger: unchanged, DaemonSet/agent: unchanged, Job/migrate: unchanged}
      objects: &marked
        ConfigMap/settings: {match: *marks}
        Secret/login: {match: *marks}
        Deployment/shop: {match: *marks}
        Service/front: {match: *marks}
        ConfigMap/settings-old: {exists: true}
        Pod/debug: {exists: true}
        Pod/ledger-0: {cel: [object.metadata.uid == before.metadata.uid]}
  - edit: {object: Deployment/shop, manager: kubectl-rollout, patch: {spec: {paused: null}}}
  - name: one workload changes, and an object joins the set
    apply:
      <<: *release
      objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: new}}]
      overlay:
        <<: *configured
        Deployment/shop: {spec: {replicas: 1, template: {spec: {containers: [{name: server, image: images.example/shop:2}]}}}}
        Service/front: {metadata: {labels: {edition: second}}}
    expect:
      outcomes: {Deployment/shop: configured, StatefulSet/ledger: unchanged, DaemonSet/agent: unchanged, Job/migrate: unchanged}
      objects: *marked
