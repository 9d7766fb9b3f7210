version: 1
name: dropped-key-is-refused-during-a-migration
about: Moving to server-side apply does not let an immutable ConfigMap lose a key, nor silently skip the attempt.
level: optional
tags: [immutable]
strategies: [server-side]
steps:
  - apply:
      objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}, immutable: true, data: {checkout: new, colour: red}}]
      strategy: client-side
  - apply:
      objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}, immutable: true, data: {checkout: new}}]
    expect:
      error: {class: immutable, fields: [.data]}
      outcomes: {ConfigMap/flags: failed}
