version: 1
name: failed-recreate-puts-the-object-back
about: A quota can answer a create with a 409 and then a 403, and the object that made way for it must come back.
level: optional
tags: [faults]
strategies: [client-side, replace]
steps:
  - apply:
      objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: prices}, immutable: true, data: {tea: "3"}}]
  - fault: {verb: create, object: ConfigMap/prices, status: 409}
  - fault: {verb: create, object: ConfigMap/prices, status: 403, optional: true}
  - apply:
      objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: prices}, immutable: true, data: {tea: "4"}}]
      onImmutable: recreate
    expect:
      mayFail: true
      objects: {ConfigMap/prices: {exists: true}}
