version: 1
name: unnamed-strategy-is-kept
about: A strategy that only the live object has is not emptied.
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      recorded: {apiVersion: apps/v1, kind: Deployment, spec: {replicas: 1}}
      desired: {apiVersion: apps/v1, kind: Deployment, spec: {replicas: 2}}
      live: {apiVersion: apps/v1, kind: Deployment, spec: {replicas: 1, strategy: {type: Recreate}}}
    expect:
      result: {apiVersion: apps/v1, kind: Deployment, spec: {replicas: 2, strategy: {type: Recreate}}}
