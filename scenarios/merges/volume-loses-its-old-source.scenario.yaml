version: 1
name: volume-loses-its-old-source
about: A volume that changes its source keeps none of the old one, and an injected volume stays whole.
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      recorded: {apiVersion: v1, kind: Pod, spec: {volumes: [{name: a}]}}
      desired: {apiVersion: v1, kind: Pod, spec: {volumes: [{name: a, emptyDir: {}}]}}
      live: {apiVersion: v1, kind: Pod, spec: {volumes: [{name: a, hostPath: {path: /a}}, {name: b, secret: {secretName: b}}]}}
    expect:
      result: {apiVersion: v1, kind: Pod, spec: {volumes: [{name: a, emptyDir: {}}, {name: b, secret: {secretName: b}}]}}
