version: 1
name: one-bad-workload-fails-the-release
about: A stuck workload fails the release, though those before and after it are ready.
tags: [deploys]
needs: [apply-waits]
waive: {repeat-changes-nothing: a script may stamp each run or run its Jobs again}
steps:
  - pods: {of: Deployment/mailer, stuck: CrashLoopBackOff}
  - apply: {files: [../manifests/release.yaml, ../manifests/workers.yaml]}
    expect:
      errors: {Deployment/mailer: {}}
