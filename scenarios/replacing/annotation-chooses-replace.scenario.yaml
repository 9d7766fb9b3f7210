version: 1
name: annotation-chooses-replace
about: An object's own annotation outranks the strategy of the call.
level: optional
tags: [replacing]
strategies: [client-side, server-side]
needs: [annotations]
steps:
  - apply: &replaced
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {metadata: {annotations: {pipecd.dev/sync-by-replace: enabled}}}}
  - edit: {object: ConfigMap/settings, manager: tuner, patch: {data: {depth: "3"}}}
  - apply: *replaced
    expect:
      outcomes: {ConfigMap/settings: configured}
      objects:
        ConfigMap/settings: {absent: [.data.depth]}
