version: 1
name: every-kind-of-workload-is-awaited
about: A release is ready when its slowest workload is, of whatever kind.
tags: [deploys]
needs: [apply-waits]
waive: {repeat-changes-nothing: a script may stamp each run or run its Jobs again}
steps:
  - pods: {of: DaemonSet/agent, readyAfter: 40s}
  - apply: {files: [../manifests/agent.yaml, ../manifests/release.yaml]}
    expect:
      objects: {DaemonSet/agent: {match: {status: {numberAvailable: 3}}}}
  - pods: {of: StatefulSet/ledger, readyAfter: 15s}
  - apply: {files: [../manifests/agent.yaml, ../manifests/release.yaml, ../manifests/ledger.yaml]}
    expect:
      objects: {StatefulSet/ledger: {match: {status: {readyReplicas: 3}}}}
