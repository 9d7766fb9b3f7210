version: 1
name: recreate-drops-rolling-update
about: A strategy keeps only the keys that the manifest names.
tags: [merges]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/24198
strategies: [client-side]
steps:
  - merge:
      recorded: {apiVersion: apps/v1, kind: Deployment, spec: {}}
      desired: {apiVersion: apps/v1, kind: Deployment, spec: {strategy: {type: Recreate}}}
      live: {apiVersion: apps/v1, kind: Deployment, spec: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%}}}}
    expect:
      result: {apiVersion: apps/v1, kind: Deployment, spec: {strategy: {type: Recreate}}}
