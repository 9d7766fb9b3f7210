version: 1
name: recreated-stateful-set-keeps-claims
about: Recreating a StatefulSet for its pod management policy leaves its data where it is.
tags: [immutable]
incidents:
  - https://github.com/wiremind/wiremind-helm-charts/issues/233
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/ledger.yaml]}
  - apply:
      files: [../manifests/ledger.yaml]
      onImmutable: recreate
      overlay: {StatefulSet/ledger: {spec: {podManagementPolicy: Parallel}}}
    expect:
      outcomes: {StatefulSet/ledger: recreated}
      objects:
        PersistentVolumeClaim/pages-ledger-0: {cel: [object.metadata.uid == before.metadata.uid]}
