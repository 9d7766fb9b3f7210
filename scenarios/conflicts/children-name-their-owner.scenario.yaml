version: 1
name: children-name-their-owner
about: Reconciled objects carry a controller reference, cluster-scoped ones too.
tags: [conflicts]
strategies: [reconcile]
steps:
  - apply:
      files: [../manifests/settings.yaml]
      objects: [{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 100}]
    expect:
      objects:
        ConfigMap/settings: &owned
          cel: ["object.metadata.ownerReferences.exists_one(r, r.controller && r.blockOwnerDeletion)"]
        PriorityClass/urgent: *owned
