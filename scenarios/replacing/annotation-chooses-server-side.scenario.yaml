version: 1
name: annotation-chooses-server-side
about: An object marked for server-side apply meets conflicts that a client-side apply would overwrite.
level: optional
tags: [replacing]
strategies: [client-side]
needs: [annotations]
steps:
  - apply: &marked
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {metadata: {annotations: {pipecd.dev/server-side-apply: "true"}}}}
  - edit: {object: ConfigMap/settings, manager: tuner, patch: {data: {colour: pink}}}
  - apply: *marked
    expect:
      error: {class: conflict}
