version: 1
name: dropped-map-keeps-others-keys
about: Dropping a whole map removes only the keys that were recorded in it.
level: optional
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      recorded: {apiVersion: v1, kind: ConfigMap, metadata: {labels: {mine: "1"}}}
      desired: {apiVersion: v1, kind: ConfigMap, metadata: {}}
      live: {apiVersion: v1, kind: ConfigMap, metadata: {labels: {mine: "1", theirs: "1"}}}
    expect:
      result: {apiVersion: v1, kind: ConfigMap, metadata: {labels: {theirs: "1"}}}
