version: 1
name: dry-run-plans-a-recreate-for-a-dropped-container
about: A Pod cannot lose an init container, and the server names that before any other change to its spec.
level: optional
tags: [dry-runs]
strategies: [client-side, server-side]
steps:
  - apply:
      objects:
        - apiVersion: v1
          kind: Pod
          metadata: {name: console}
          spec:
            containers: [{name: shell, image: images.example/shell:1}]
            initContainers: [{name: check, image: images.example/check:1}]
  - apply:
      objects:
        - apiVersion: v1
          kind: Pod
          metadata: {name: console}
          spec:
            containers: [{name: shell, image: images.example/shell:1}]
            nodeSelector: {pool: spare}
      dryRun: true
      onImmutable: recreate
    expect:
      outcomes: {Pod/console: recreated}
