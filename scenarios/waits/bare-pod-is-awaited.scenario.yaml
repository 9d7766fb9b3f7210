version: 1
name: bare-pod-is-awaited
about: A Pod with no workload above it is waited for too.
tags: [waits]
strategies: [server-side]
needs: [wait-any-kind]
steps:
  - pods: {of: Pod/shell, readyAfter: 25s}
  - apply:
      objects: [{apiVersion: v1, kind: Pod, metadata: {name: shell}, spec: {containers: [{name: shell, image: images.example/shell:1}]}}]
  - wait: {objects: [Pod/shell]}
    expect: {verdict: ready}
