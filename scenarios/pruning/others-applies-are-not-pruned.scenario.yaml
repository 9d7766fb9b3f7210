version: 1
name: others-applies-are-not-pruned
about: What someone else applied with kubectl or Helm is not pruned, even if it has the name of an object that is.
tags: [pruning]
steps:
  - edit:
      manager: kubectl-client-side-apply
      create:
        apiVersion: v1
        kind: ConfigMap
        metadata: &applied
          name: theirs
          annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}
  - edit: {manager: kubectl-client-side-apply, create: {apiVersion: v1, kind: Namespace, metadata: *applied}}
  - edit: {manager: kubectl-client-side-apply, create: {apiVersion: v1, kind: ConfigMap, metadata: {<<: *applied, name: flags, namespace: theirs}}}
  - edit: {manager: kubectl-client-side-apply, create: {apiVersion: v1, kind: Secret, metadata: {<<: *applied, name: flags}}}
  - edit: {manager: kubectl, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: flags-too}, data: {by: server-side-apply}}}
  - edit:
      manager: kubectl
      apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: another-set, labels: {applyset.kubernetes.io/part-of: applyset-another-v1}}}
  - edit:
      manager: helm
      create:
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: another-release
          labels: {app.kubernetes.io/managed-by: Helm}
          annotations: {meta.helm.sh/release-name: another, meta.helm.sh/release-namespace: default}
  - apply:
      files: [../manifests/settings.yaml, ../manifests/shop.yaml, ../manifests/flags.yaml]
      objects:
        - &account {apiVersion: v1, kind: ServiceAccount, metadata: {name: flags}}
        - {apiVersion: v1, kind: ServiceAccount, metadata: {name: settings}}
  - apply: {files: [../manifests/settings.yaml, ../manifests/shop.yaml], objects: [*account], prune: true}
    expect:
      outcomes: {ConfigMap/flags: removed, ServiceAccount/settings: removed, ConfigMap/settings: unchanged, ServiceAccount/flags: unchanged, Deployment/shop: unchanged}
      objects:
        ConfigMap/theirs: {exists: true}
        Namespace/theirs: {absent: [.metadata.deletionTimestamp]}
        ConfigMap/theirs/flags: {exists: true}
        Secret/flags: {exists: true}
        ConfigMap/flags-too: {exists: true}
        ConfigMap/another-set: {exists: true}
        ConfigMap/another-release: {exists: true}
