version: 1
name: three-sides-decide
about: Desired keys are set, keys that were recorded and are no longer desired go, and all others stay.
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      recorded: {apiVersion: v1, kind: ConfigMap, data: {a: "1", b: "1"}}
      desired: {apiVersion: v1, kind: ConfigMap, data: {a: "2"}}
      live: {apiVersion: v1, kind: ConfigMap, data: {a: "1", b: "1", c: "1"}}
    expect:
      result: {apiVersion: v1, kind: ConfigMap, data: {a: "2", c: "1"}}
