version: 1
name: same-change-is-no-conflict
about: Two sides that made the same change, or the same removal, agree.
level: optional
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      detectConflicts: true
      recorded: {apiVersion: v1, kind: ConfigMap, data: {a: "1", b: "1"}}
      desired: {apiVersion: v1, kind: ConfigMap, data: {a: "2"}}
      live: {apiVersion: v1, kind: ConfigMap, data: {a: "2"}}
    expect:
      result: {apiVersion: v1, kind: ConfigMap, data: {a: "2"}}
