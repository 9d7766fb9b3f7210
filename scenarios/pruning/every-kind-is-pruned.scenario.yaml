version: 1
name: every-kind-is-pruned
about: Pruning reaches a kind of which nothing is left in the set, cluster-scoped or not.
level: optional
tags: [pruning]
strategies: [client-side, server-side, reconcile]
steps:
  - apply:
      files: [../manifests/settings.yaml, ../manifests/readers.yaml]
      objects:
        - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: nothing}}
        - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: door}, spec: {defaultBackend: {service: {name: front, port: {number: 80}}}}}
  - apply: {files: [../manifests/settings.yaml], prune: true}
    expect:
      outcomes: {RoleBinding/readers: removed, ClusterRole/nothing: removed, Ingress/door: removed}
