version: 1
name: retained-keys-still-merge
about: Inside a key that is kept, live values merge as anywhere else.
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      recorded: {apiVersion: apps/v1, kind: Deployment, spec: {}}
      desired: {apiVersion: apps/v1, kind: Deployment, spec: {strategy: {rollingUpdate: {maxUnavailable: 1}}}}
      live: {apiVersion: apps/v1, kind: Deployment, spec: {strategy: {rollingUpdate: {maxSurge: 2}}}}
    expect:
      result: {apiVersion: apps/v1, kind: Deployment, spec: {strategy: {rollingUpdate: {maxUnavailable: 1, maxSurge: 2}}}}
