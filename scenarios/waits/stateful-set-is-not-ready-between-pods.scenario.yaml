version: 1
name: stateful-set-is-not-ready-between-pods
about: Each time that a StatefulSet has replaced a pod, all five are ready for a moment, and the rollout is not over.
tags: [waits]
incidents:
  - https://github.com/opstrace/opstrace/issues/1294
strategies: [server-side]
steps:
  - apply: {files: [../manifests/ledger.yaml], overlay: {StatefulSet/ledger: {spec: {replicas: 5}}}}
  - pods: {of: StatefulSet/ledger, readyAfter: 20s, terminateAfter: 10s}
  - apply: {files: [../manifests/ledger.yaml], overlay: {StatefulSet/ledger: {spec: {replicas: 5, template: {metadata: {labels: {release: "2"}}}}}}}
  - wait: {objects: [StatefulSet/ledger]}
    expect:
      verdict: ready
      objects: {StatefulSet/ledger: {match: {status: {updatedReplicas: 5, readyReplicas: 5}}}}
