version: 1
name: empty-struct-stays-empty
about: An empty emptyDir means something, so merging it with itself must keep it.
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      recorded: {apiVersion: v1, kind: Pod, spec: {volumes: [{name: a, emptyDir: {}}]}}
      desired: {apiVersion: v1, kind: Pod, spec: {volumes: [{name: a, emptyDir: {}}]}}
      live: {apiVersion: v1, kind: Pod, spec: {volumes: [{name: a, emptyDir: {}}]}}
    expect:
      result: {apiVersion: v1, kind: Pod, spec: {volumes: [{name: a, emptyDir: {}}]}}
