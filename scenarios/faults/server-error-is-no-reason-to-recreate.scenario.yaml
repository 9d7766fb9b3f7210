version: 1
name: server-error-is-no-reason-to-recreate
about: An update that fails for the server's own reasons does not lead to a delete.
tags: [faults]
strategies: [client-side, server-side]
steps:
  - apply: {files: [../manifests/settings.yaml]}
  - fault: {verb: write, object: ConfigMap/settings, status: 500}
  - fault: {verb: patch, object: ConfigMap/settings, status: 500, times: 1000, optional: true}
  - fault: {verb: update, object: ConfigMap/settings, status: 500, times: 1000, optional: true}
  - apply:
      files: [../manifests/settings.yaml]
      onImmutable: recreate
      overlay: {ConfigMap/settings: {data: {colour: green}}}
    expect:
      error: {}
      objects:
        ConfigMap/settings: {cel: [object.metadata.uid == before.metadata.uid]}
