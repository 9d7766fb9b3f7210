version: 1
name: another-controllers-object-is-refused
about: An object that has another controller is not taken over.
tags: [conflicts]
strategies: [reconcile]
steps:
  - edit:
      manager: other-operator
      create:
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: settings
          ownerReferences:
            - {apiVersion: other.example/v1, kind: Site, name: main, uid: 0b0e8a52-7c1d-4f0e-9f53-2a6c1d7e4b10, controller: true}
        data: {colour: black}
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      error: {}
      objects:
        ConfigMap/settings:
          match: {data: {colour: black}}
          cel: ["object.metadata.ownerReferences.map(r, r.kind) == ['Site']"]
