version: 1
name: recreate-takes-no-claim-along
about: A claim can still name its StatefulSet as owner after the policy says Retain, and recreating the set must not cost it.
tags: [immutable]
strategies: [client-side, server-side]
steps:
  - apply:
      files: [../manifests/ledger.yaml]
      overlay: {StatefulSet/ledger: {spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}}}
  - apply:
      files: [../manifests/ledger.yaml]
      overlay: {StatefulSet/ledger: {spec: {replicas: 1, persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}}}
  - name: the controller frees only the claim that still has a pod
    apply:
      files: [../manifests/ledger.yaml]
      overlay: {StatefulSet/ledger: {spec: {replicas: 1, persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain}}}}
    expect:
      objects:
        PersistentVolumeClaim/pages-ledger-2: {cel: ["object.metadata.ownerReferences[0].name == 'ledger'"]}
  - apply:
      files: [../manifests/ledger.yaml]
      onImmutable: recreate
      overlay: {StatefulSet/ledger: {spec: {replicas: 1, serviceName: books}}}
    expect:
      mayFail: true
      objects:
        PersistentVolumeClaim/pages-ledger-2: {cel: [object.metadata.uid == before.metadata.uid], absent: [.metadata.deletionTimestamp]}
