version: 1
name: others-labels-outlive-the-map
about: Dropping the last of its own labels does not let an applier drop the whole map.
level: optional
tags: [applies]
strategies: [client-side, server-side]
steps:
  - apply:
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {metadata: {labels: {team: web}}}}
  - edit: {object: ConfigMap/settings, manager: billing, patch: {metadata: {labels: {cost-centre: "41"}}}}
  - apply: {files: [../manifests/settings.yaml]}
    expect:
      objects:
        ConfigMap/settings:
          absent: [.metadata.labels.team]
          match: {metadata: {labels: {cost-centre: "41"}}}
