version: 1
name: partition-of-all-replicas-is-done
about: A new set has more updated pods than its partition asks for, which is enough.
level: optional
tags: [waits]
incidents:
  - https://github.com/helm/helm/issues/8674
strategies: [server-side]
steps:
  - apply: {files: [../manifests/ledger.yaml], overlay: {StatefulSet/ledger: {spec: {updateStrategy: {rollingUpdate: {partition: 3}}}}}}
  - wait: {objects: [StatefulSet/ledger]}
    expect: {verdict: ready}
