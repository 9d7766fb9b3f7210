version: 1
name: forced-replace-annotation-comes-first
about: Of several strategy annotations, the forced replace wins.
level: optional
tags: [replacing]
strategies: [client-side]
needs: [annotations]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - apply:
      files: [../manifests/settings.yaml]
      overlay:
        ConfigMap/settings:
          metadata:
            annotations:
              pipecd.dev/server-side-apply: "true"
              pipecd.dev/sync-by-replace: enabled
              pipecd.dev/force-sync-by-replace: enabled
    expect:
      outcomes: {ConfigMap/settings: recreated}
