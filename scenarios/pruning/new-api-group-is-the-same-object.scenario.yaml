version: 1
name: new-api-group-is-the-same-object
about: An object that moves to another API group must not be pruned under its old one. Ingresses did so; of the kinds served today, Events can.
level: optional
tags: [pruning]
incidents:
  - https://github.com/fluxcd/kustomize-controller/issues/510
strategies: [server-side]
steps:
  - apply:
      prune: true
      objects:
        - apiVersion: v1
          kind: Event
          metadata: {name: released}
          involvedObject: {kind: Deployment, namespace: default, name: shop}
          message: first
  - apply:
      prune: true
      objects:
        - apiVersion: events.k8s.io/v1
          kind: Event
          metadata: {name: released}
          regarding: {kind: Deployment, namespace: default, name: shop}
          note: first
    expect:
      objects: {Event.events.k8s.io/released: {cel: [object.metadata.uid == before.metadata.uid]}}
