version: 1
name: plain-list-is-replaced
about: A list with no merge key is one value.
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      recorded: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, args: [p]}]}}
      desired: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, args: [q]}]}}
      live: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, args: [p, r]}]}}
    expect:
      result: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, args: [q]}]}}
