version: 1
name: null-deletes-and-is-never-stored
about: A null removes a live field, and adds nothing where there is none.
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      recorded: {apiVersion: v1, kind: ConfigMap}
      desired: {apiVersion: v1, kind: ConfigMap, data: {a: null, b: null, c: "1"}, binaryData: null}
      live: {apiVersion: v1, kind: ConfigMap, data: {a: "1"}}
    expect:
      result: {apiVersion: v1, kind: ConfigMap, data: {c: "1"}}
