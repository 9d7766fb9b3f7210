version: 1
name: slow-migration-is-awaited
about: A release with a Job is done when the Job is complete.
tags: [deploys]
needs: [apply-waits]
waive: {repeat-changes-nothing: a script may stamp each run or run its Jobs again}
steps:
  - pods: {of: Job/migrate, runFor: 45s}
  - apply: {files: [../manifests/migrate.yaml, ../manifests/release.yaml]}
    expect:
      objects: {Job/migrate: {match: {status: {succeeded: 1}}}}
