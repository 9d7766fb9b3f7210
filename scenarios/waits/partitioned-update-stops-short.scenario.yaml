version: 1
name: partitioned-update-stops-short
about: A partitioned update is done with the pods from the partition up.
level: optional
tags: [waits]
strategies: [server-side]
steps:
  - apply: {files: [../manifests/ledger.yaml]}
  - pods: {of: StatefulSet/ledger, readyAfter: 10s}
  - apply:
      files: [../manifests/ledger.yaml]
      overlay:
        StatefulSet/ledger: {spec: {updateStrategy: {rollingUpdate: {partition: 1}}, template: {metadata: {labels: {release: "2"}}}}}
  - wait: {objects: [StatefulSet/ledger]}
    expect:
      verdict: ready
      objects:
        StatefulSet/ledger: {match: {status: {updatedReplicas: 2}}}
