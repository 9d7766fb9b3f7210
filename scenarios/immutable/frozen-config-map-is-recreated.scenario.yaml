version: 1
name: frozen-config-map-is-recreated
about: A ConfigMap marked immutable takes new data only by being recreated.
level: optional
tags: [immutable]
strategies: [client-side, server-side]
steps:
  - apply:
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {immutable: true}}
  - apply:
      files: [../manifests/settings.yaml]
      onImmutable: recreate
      overlay: {ConfigMap/settings: {immutable: true, data: {colour: green}}}
    expect:
      outcomes: {ConfigMap/settings: recreated}
