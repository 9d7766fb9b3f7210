version: 1
name: folded-manager-is-still-pruned
about: The server keeps ten updates apart and folds older ones together, which must not hide whose object it is.
level: optional
tags: [pruning]
strategies: [client-side]
steps:
  - apply: {files: [../manifests/settings.yaml, ../manifests/front.yaml], prune: true}
  - advance: 1m
  - edit: {object: Service/front, manager: visitor-0, patch: {metadata: {annotations: {visitor-0: seen}}}}
  - edit: {object: Service/front, manager: visitor-1, patch: {metadata: {annotations: {visitor-1: seen}}}}
  - edit: {object: Service/front, manager: visitor-2, patch: {metadata: {annotations: {visitor-2: seen}}}}
  - edit: {object: Service/front, manager: visitor-3, patch: {metadata: {annotations: {visitor-3: seen}}}}
  - edit: {object: Service/front, manager: visitor-4, patch: {metadata: {annotations: {visitor-4: seen}}}}
  - edit: {object: Service/front, manager: visitor-5, patch: {metadata: {annotations: {visitor-5: seen}}}}
  - edit: {object: Service/front, manager: visitor-6, patch: {metadata: {annotations: {visitor-6: seen}}}}
  - edit: {object: Service/front, manager: visitor-7, patch: {metadata: {annotations: {visitor-7: seen}}}}
  - edit: {object: Service/front, manager: visitor-8, patch: {metadata: {annotations: {visitor-8: seen}}}}
  - edit: {object: Service/front, manager: visitor-9, patch: {metadata: {annotations: {visitor-9: seen}}}}
    expect:
      objects: {Service/front: {owners: {.spec.selector: [ancient-changes]}}}
  - apply: {files: [../manifests/settings.yaml], prune: true}
    expect:
      outcomes: {Service/front: removed}
