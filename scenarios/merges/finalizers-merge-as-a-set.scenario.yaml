version: 1
name: finalizers-merge-as-a-set
about: Desired values come first and once each, then those that others added.
level: optional
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      recorded: {apiVersion: v1, kind: ConfigMap, metadata: {finalizers: [a, b, c]}}
      desired: {apiVersion: v1, kind: ConfigMap, metadata: {finalizers: [a, c, a]}}
      live: {apiVersion: v1, kind: ConfigMap, metadata: {finalizers: [d, b, c, a, e]}}
    expect:
      result: {apiVersion: v1, kind: ConfigMap, metadata: {finalizers: [a, c, d, e]}}
