version: 1
name: wrong-content
about: Each check of an object's state fails.
level: optional
strategies: [server-side]
steps:
  - name: paint it
    apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: theme}, data: {colour: blue}}]}
    expect:
      outcomes: {ConfigMap/theme: unchanged}
      objects:
        ConfigMap/other: {exists: true}
        ConfigMap/theme:
          match: {data: {colour: red}}
          absent: [.data.colour]
          owners: {.data.colour: []}
          cel: [object.data.colour == "red"]
  - advance: 1s
