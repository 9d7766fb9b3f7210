version: 1
name: moving-to-server-side-frees-fields
about: A key applied on the client side can still be removed after a move to the server side.
tags: [applies]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/99003
  - https://github.com/fluxcd/kustomize-controller/issues/486
strategies: [server-side]
steps:
  - apply: {files: [../manifests/settings.yaml], strategy: client-side}
  - apply:
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {data: {size: null, colour: green}}}
    expect:
      objects:
        ConfigMap/settings: {absent: [.data.size]}
