version: 1
name: role-grants-more-than-the-deployer-has
about: A deployer with rights in one namespace can work there, and is told when a Role would grant what it does not hold itself.
tags: [applies]
incidents:
  - https://github.com/dask/helm-chart/pull/153
steps:
  - setup:
      namespace: team
      objects:
        - {apiVersion: v1, kind: Namespace, metadata: {name: team}}
        - {apiVersion: v1, kind: ServiceAccount, metadata: {name: deployer}}
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: RoleBinding
          metadata: {name: deployer}
          roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}
          subjects: [{kind: ServiceAccount, name: deployer, namespace: team}]
  - apply: &deploy {files: [../manifests/settings.yaml], namespace: team, as: ServiceAccount/team/deployer}
    expect:
      outcomes: {ConfigMap/team/settings: created}
  - apply:
      <<: *deploy
      objects:
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: Role
          metadata: {name: scaler}
          rules: [{apiGroups: [""], resources: [deployments], verbs: [patch]}]
    expect:
      error: {code: 403, reason: Forbidden, message: attempting to grant RBAC permissions not currently held}
      objects:
        Role/team/scaler: {exists: false}
