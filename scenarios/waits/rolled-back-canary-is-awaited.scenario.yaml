version: 1
name: rolled-back-canary-is-awaited
about: A bad canary stays Ready while it terminates, and the rollback is not done until it is replaced.
level: optional
tags: [waits]
strategies: [server-side]
steps:
  - pods: {of: StatefulSet/ledger, terminateAfter: 25s}
  - apply: &stable
      files: [../manifests/ledger.yaml]
      overlay: {StatefulSet/ledger: {spec: {updateStrategy: {rollingUpdate: {partition: 2}}}}}
  - apply:
      files: [../manifests/ledger.yaml]
      overlay: {StatefulSet/ledger: {spec: {updateStrategy: {rollingUpdate: {partition: 2}}, template: {metadata: {labels: {release: "2"}}}}}}
  - advance: 1m
  - apply: *stable
  - wait: {objects: [StatefulSet/ledger]}
    expect: {verdict: ready}
