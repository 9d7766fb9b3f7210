version: 1
name: successor-is-not-pruned
about: An object that someone else made under a name that the subject once used is theirs.
tags: [pruning]
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/settings.yaml, ../manifests/flags.yaml]}
  - edit: {delete: ConfigMap/flags}
  - edit: {create: {apiVersion: v1, kind: ConfigMap, metadata: {name: flags}, data: {whose: theirs}}}
  - apply: {files: [../manifests/settings.yaml], prune: true}
    expect:
      objects:
        ConfigMap/flags: {match: {data: {whose: theirs}}}
