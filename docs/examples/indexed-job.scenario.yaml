version: 1
name: indexed-job-example
about: The example Job is one that a cluster accepts, and it runs a pod for each shard.
steps:
  - pods: {of: Job/conformance, runFor: 30s}
  - apply: {files: [indexed-job.yaml]}
  - wait: {objects: [Job/conformance]}
    expect:
      objects:
        Job/conformance: {match: {status: {succeeded: 4, completedIndexes: 0-3}}}
