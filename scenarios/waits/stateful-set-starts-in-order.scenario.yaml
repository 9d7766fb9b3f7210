version: 1
name: stateful-set-starts-in-order
about: A StatefulSet is ready with its last pod, which starts after the others.
tags: [waits]
strategies: [server-side]
steps:
  - pods: {of: StatefulSet/ledger, readyAfter: 20s}
  - apply: {files: [../manifests/ledger.yaml]}
  - wait: {objects: [StatefulSet/ledger]}
    expect: {verdict: ready}
