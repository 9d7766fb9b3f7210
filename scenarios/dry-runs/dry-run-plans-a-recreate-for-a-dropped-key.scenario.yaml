version: 1
name: dry-run-plans-a-recreate-for-a-dropped-key
about: A manifest that only drops a key of an immutable ConfigMap asks for nothing new, and still needs a recreate.
level: optional
tags: [dry-runs]
strategies: [client-side, server-side, replace]
steps:
  - apply:
      objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}, immutable: true, data: {checkout: new, colour: red}}]
  - apply:
      objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}, immutable: true, data: {checkout: new}}]
      dryRun: true
      onImmutable: recreate
    expect:
      outcomes: {ConfigMap/flags: recreated}
