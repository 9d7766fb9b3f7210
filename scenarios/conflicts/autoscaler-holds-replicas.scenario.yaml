version: 1
name: autoscaler-holds-replicas
about: A manifest that still names replicas must not quietly undo the autoscaler.
tags: [conflicts]
incidents:
  - https://github.com/pulumi/pulumi-kubernetes/issues/2491
strategies: [server-side]
needs: [conflicts]
steps:
  - apply: {files: [../manifests/shop.yaml]}
  - edit: {object: Deployment/shop, manager: autoscaler, subresource: scale, patch: {spec: {replicas: 6}}}
  - apply: {files: [../manifests/shop.yaml]}
    expect:
      error: {class: conflict, conflicts: [{field: .spec.replicas, manager: autoscaler}]}
      objects:
        Deployment/shop: {match: {spec: {replicas: 6}}}
