version: 1
name: others-annotations-survive
about: An annotation that another tool added is not the applier's to remove.
tags: [applies]
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/readers.yaml]}
  - edit:
      object: RoleBinding/readers
      manager: auditor
      patch: {metadata: {annotations: {audit.example/reviewed: "2026-01"}}}
  - apply:
      files: [../manifests/readers.yaml]
      overlay: {RoleBinding/readers: {metadata: {labels: {team: data}}}}
    expect:
      objects:
        RoleBinding/readers:
          match: {metadata: {annotations: {audit.example/reviewed: "2026-01"}, labels: {team: data}}}
