version: 1
name: pruned-workloads-take-their-pods
about: A pruned workload leaves no pod running, and takes nothing that it does not own.
tags: [pruning]
steps:
  - pods: {of: Job/migrate, runFor: 1h}
  - apply:
      files: [../manifests/settings.yaml, ../manifests/shop.yaml, ../manifests/ledger.yaml, ../manifests/agent.yaml, ../manifests/migrate.yaml, ../manifests/login.yaml]
      overlay: {StatefulSet/ledger: {spec: {replicas: 1}}, Deployment/shop: {spec: {replicas: 1}}}
  - edit: {create: {apiVersion: v1, kind: ConfigMap, metadata: {name: shop, labels: {app: shop}}}}
  - apply: {files: [../manifests/settings.yaml], prune: true}
    expect:
      outcomes: {Deployment/shop: removed, StatefulSet/ledger: removed, DaemonSet/agent: removed, Job/migrate: removed, Secret/login: removed}
      objects:
        Pod/ledger-0: {exists: false}
        PersistentVolumeClaim/pages-ledger-0: {absent: [.metadata.deletionTimestamp]}
        ConfigMap/shop: {exists: true}
