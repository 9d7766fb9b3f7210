version: 1
name: unrecorded-field-can-conflict
about: A field that someone else set first is a conflict, though it was never recorded.
level: optional
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      detectConflicts: true
      recorded: {apiVersion: v1, kind: ConfigMap, data: {}}
      desired: {apiVersion: v1, kind: ConfigMap, data: {a: "1"}}
      live: {apiVersion: v1, kind: ConfigMap, data: {a: "2"}}
    expect:
      error: {class: conflict, fields: [.data.a]}
