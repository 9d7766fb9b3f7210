version: 1
name: new-claim-template-rolls-out
about: Pods that a recreated StatefulSet adopts cannot be given a new claim, so the recreate must not leave them to it.
level: optional
tags: [immutable]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/141876
strategies: [client-side, server-side]
steps:
  - apply: {files: [../manifests/ledger.yaml]}
  - apply:
      files: [../manifests/ledger.yaml]
      onImmutable: recreate
      overlay:
        StatefulSet/ledger:
          spec:
            volumeClaimTemplates:
              - {metadata: {name: pages}, spec: &small {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
              - {metadata: {name: index}, spec: *small}
    expect:
      outcomes: {StatefulSet/ledger: recreated}
      objects:
        PersistentVolumeClaim/pages-ledger-0: {cel: [object.metadata.uid == before.metadata.uid]}
  - advance: 1m
    expect:
      objects:
        StatefulSet/ledger: {match: {status: {readyReplicas: 3}}}
        Pod/ledger-0: {match: {spec: {volumes: [{name: index}]}}}
