version: 1
name: misspelt-annotation-value-is-refused
about: A strategy annotation with the wrong value is an error, and not a quiet client-side apply.
level: optional
tags: [replacing]
strategies: [client-side]
needs: [annotations]
steps:
  - apply:
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {metadata: {annotations: {pipecd.dev/sync-by-replace: "true"}}}}
    expect:
      error: {}
      objects:
        ConfigMap/settings: {exists: false}
