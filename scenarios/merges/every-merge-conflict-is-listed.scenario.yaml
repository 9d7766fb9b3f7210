version: 1
name: every-merge-conflict-is-listed
about: Each value that someone changed and the merge would undo is reported, by its path.
level: optional
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      detectConflicts: true
      recorded: {apiVersion: v1, kind: ConfigMap, data: {a: "1", b: "1", c: "1"}}
      desired: {apiVersion: v1, kind: ConfigMap, data: {a: "1", b: "2", c: "1"}}
      live: {apiVersion: v1, kind: ConfigMap, data: {a: "9", b: "9", c: "1"}}
    expect:
      error: {class: conflict, fields: [.data.a, .data.b]}
