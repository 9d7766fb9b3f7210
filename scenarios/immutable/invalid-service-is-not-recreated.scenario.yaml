version: 1
name: invalid-service-is-not-recreated
about: A refusal for an invalid port looks like one for an immutable field, and must not be taken for it.
tags: [immutable]
incidents:
  - https://github.com/fluxcd/kustomize-controller/issues/734
  - https://github.com/kubernetes/kubernetes/issues/58984
strategies: [client-side, server-side, reconcile]
steps:
  - apply: {files: [../manifests/front.yaml]}
  - apply:
      files: [../manifests/front.yaml]
      onImmutable: recreate
      overlay: {Service/front: {spec: {ports: [{name: web, port: 80, protocol: TCP, targetPort: 99999}]}}}
    expect:
      error: {class: invalid}
      objects:
        Service/front: {cel: [object.metadata.uid == before.metadata.uid]}
