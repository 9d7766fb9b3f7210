version: 1
name: desired-order-wins
about: Variables can refer to earlier ones, so their order is the manifest's.
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      recorded: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, env: [{name: P}, {name: Q}]}]}}
      desired: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, env: [{name: Q}, {name: P}]}]}}
      live: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, env: [{name: P}, {name: Q}]}]}}
    expect:
      result: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, env: [{name: Q}, {name: P}]}]}}
