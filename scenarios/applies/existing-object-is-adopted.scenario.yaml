version: 1
name: existing-object-is-adopted
about: An object that was made by hand takes the manifest's keys and keeps its own.
level: optional
tags: [applies]
needs: [adopt]
steps:
  - edit:
      manager: kubectl-create
      create: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: blue, note: by hand}}
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      outcomes: {ConfigMap/settings: configured}
      objects:
        ConfigMap/settings: {match: {data: {size: large, note: by hand}}}
