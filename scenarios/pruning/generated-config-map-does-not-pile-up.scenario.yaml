version: 1
name: generated-config-map-does-not-pile-up
about: A kustomization's ConfigMap gets a new name with each change, so the old one must go and the pods must move to the new.
tags: [pruning]
incidents:
  - https://github.com/kubernetes-sigs/kustomize/issues/1806
steps:
  - apply: {kustomize: ../manifests/kustomized/blue, prune: true}
  - apply: {kustomize: ../manifests/kustomized/green, prune: true}
    expect:
      outcomes: {Deployment/shop: configured}
      selected:
        - {kind: ConfigMap, selector: generated=theme, count: 1, each: {match: {data: {colour: green}}}}
        - {kind: Pod, selector: app=shop, ready: true, count: 2}
