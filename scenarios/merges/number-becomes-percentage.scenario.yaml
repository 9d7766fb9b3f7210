version: 1
name: number-becomes-percentage
about: A field that takes a number or a text can go from one to the other.
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      recorded: {apiVersion: apps/v1, kind: Deployment, spec: {strategy: {rollingUpdate: {maxSurge: 1}}}}
      desired: {apiVersion: apps/v1, kind: Deployment, spec: {strategy: {rollingUpdate: {maxSurge: 25%}}}}
      live: {apiVersion: apps/v1, kind: Deployment, spec: {strategy: {rollingUpdate: {maxSurge: 1}}}}
    expect:
      result: {apiVersion: apps/v1, kind: Deployment, spec: {strategy: {rollingUpdate: {maxSurge: 25%}}}}
