version: 1
name: pruned-pod-gets-its-grace-period
about: Pruning gives a pod the time to shut down that it asks for.
tags: [pruning]
strategies: [server-side]
steps:
  - pods: {of: Pod/worker, terminateAfter: 1h}
  - apply:
      files: [../manifests/settings.yaml]
      objects:
        - apiVersion: v1
          kind: Pod
          metadata: {name: worker}
          spec: {terminationGracePeriodSeconds: 3600, containers: [{name: worker, image: images.example/worker:1}]}
  - apply: {files: [../manifests/settings.yaml], prune: true}
    expect:
      mayFail: true
      objects:
        Pod/worker: {match: {metadata: {deletionGracePeriodSeconds: 3600}}}
