version: 1
name: claim-template-change-is-refused
about: Even a label in a claim template is immutable.
tags: [immutable]
incidents:
  - https://github.com/wiremind/wiremind-helm-charts/issues/233
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/ledger.yaml]}
  - apply:
      files: [../manifests/ledger.yaml]
      overlay:
        StatefulSet/ledger:
          spec:
            volumeClaimTemplates:
              - metadata: {name: pages, labels: {version: "2"}}
                spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    expect:
      error: {class: immutable}
