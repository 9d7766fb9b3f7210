version: 1
name: stateful-set-status-goes-stale
about: A StatefulSet's counts are those of the old template until its controller sees the new one.
tags: [waits]
strategies: [server-side]
steps:
  - apply: {files: [../manifests/ledger.yaml]}
  - pods: {of: StatefulSet/ledger, readyAfter: 10s, controllerLag: 15s}
  - apply: {files: [../manifests/ledger.yaml], overlay: {StatefulSet/ledger: {spec: {template: {metadata: {labels: {release: "2"}}}}}}}
  - wait: {objects: [StatefulSet/ledger]}
    expect: {verdict: ready}
