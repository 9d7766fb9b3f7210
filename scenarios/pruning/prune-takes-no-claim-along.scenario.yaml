version: 1
name: prune-takes-no-claim-along
about: A claim can still name its StatefulSet as owner after the policy says Retain, and pruning the set must not cost it.
tags: [pruning]
strategies: [client-side, server-side, reconcile]
steps:
  - apply:
      files: [../manifests/ledger.yaml]
      prune: true
      overlay: {StatefulSet/ledger: {spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}}}
  - apply:
      files: [../manifests/ledger.yaml]
      prune: true
      overlay: {StatefulSet/ledger: {spec: {replicas: 1, persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}}}
  - name: the controller frees only the claim that still has a pod
    apply:
      files: [../manifests/ledger.yaml]
      prune: true
      overlay: {StatefulSet/ledger: {spec: {replicas: 1, persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain}}}}
    expect:
      objects:
        PersistentVolumeClaim/pages-ledger-2: {cel: ["object.metadata.ownerReferences[0].name == 'ledger'"]}
  - apply: {files: [../manifests/settings.yaml], prune: true}
    expect:
      mayFail: true
      objects:
        PersistentVolumeClaim/pages-ledger-2: {cel: [object.metadata.uid == before.metadata.uid], absent: [.metadata.deletionTimestamp]}
