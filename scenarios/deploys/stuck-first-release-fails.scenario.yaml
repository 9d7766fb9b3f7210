version: 1
name: stuck-first-release-fails
about: With no release to go back to, and no progress deadline to end the wait, a stuck StatefulSet must still end in failure.
tags: [deploys]
needs: [apply-waits]
waive: {repeat-changes-nothing: a script may stamp each run or run its Jobs again}
steps:
  - pods: {of: StatefulSet/ledger, stuck: CrashLoopBackOff}
  - apply: {files: [../manifests/ledger.yaml]}
    expect:
      error: {}
