version: 1
name: partial-apply-takes-nothing-else
about: Adding one label on the server side does not hand over everything that kubectl applied.
tags: [applies]
incidents:
  - https://github.com/kubernetes/kubectl/issues/1337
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
              {"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"settings","namespace":"default"},"data":{"colour":"blue"}}
        data: {colour: blue}
  - apply:
      objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, labels: {audited: "yes"}}}]
    expect:
      objects:
        ConfigMap/settings: {match: {data: {colour: blue}}}
