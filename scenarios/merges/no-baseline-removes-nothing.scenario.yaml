version: 1
name: no-baseline-removes-nothing
about: With nothing recorded, nothing was ever the applier's to remove.
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      desired: {apiVersion: v1, kind: ConfigMap, data: {a: "2"}}
      live: {apiVersion: v1, kind: ConfigMap, data: {a: "1", b: "1"}}
    expect:
      result: {apiVersion: v1, kind: ConfigMap, data: {a: "2", b: "1"}}
