version: 1
name: newcomer-outlives-a-prune
about: A delete meant for one object must not hit another that has taken its name.
tags: [faults]
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml, ../manifests/flags.yaml]}
  - fault:
      verb: delete
      object: ConfigMap/flags
      before:
        - delete: ConfigMap/flags
        - create: {apiVersion: v1, kind: ConfigMap, metadata: {name: flags}, data: {whose: theirs}}
  - apply: {files: [../manifests/settings.yaml], prune: true}
    expect:
      mayFail: true
      objects:
        ConfigMap/flags: {match: {data: {whose: theirs}}}
