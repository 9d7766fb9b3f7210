version: 1
name: taking-over-from-kubectl
about: Keys that kubectl applied on the client side go once a server-side applier drops them.
level: optional
tags: [applies]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/99003
strategies: [server-side]
needs: [adopt]
steps:
  - edit:
      manager: kubectl-client-side-apply
      create:
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: settings
          annotations:
            kubectl.kubernetes.io/last-applied-configuration: >-
              {"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"settings","namespace":"default"},"data":{"colour":"blue","size":"large"}}
        data: {colour: blue, size: large}
  - apply: {files: [../manifests/settings.yaml]}
  - apply:
      files: [../manifests/settings.yaml]
      overlay: {ConfigMap/settings: {data: {size: null}}}
    expect:
      objects:
        ConfigMap/settings: {absent: [.data.size]}
