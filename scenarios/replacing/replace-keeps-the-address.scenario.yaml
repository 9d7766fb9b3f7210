version: 1
name: replace-keeps-the-address
about: A Service that names no address keeps the one that it was given.
tags: [replacing]
incidents:
  - https://github.com/helm/helm/issues/7956
strategies: [replace]
steps:
  - apply: {files: [../manifests/front.yaml]}
  - apply:
      files: [../manifests/front.yaml]
      overlay: {Service/front: {spec: {sessionAffinity: ClientIP}}}
    expect:
      objects:
        Service/front: {cel: [object.spec.clusterIP == before.spec.clusterIP]}
