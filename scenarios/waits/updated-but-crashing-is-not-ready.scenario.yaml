version: 1
name: updated-but-crashing-is-not-ready
about: Pods that all run the new template are not ready if they crash.
tags: [waits]
strategies: [server-side]
steps:
  - pods: {of: StatefulSet/ledger, stuck: CrashLoopBackOff}
  - apply: {files: [../manifests/ledger.yaml], overlay: {StatefulSet/ledger: {spec: {podManagementPolicy: Parallel}}}}
  - wait: {objects: [StatefulSet/ledger], timeout: 1m}
    expect: {verdict: [failed, timeout]}
