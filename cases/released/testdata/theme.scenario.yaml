version: 1
name: theme
strategies: [server-side]
steps:
  - apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: theme}, data: {colour: blue}}]}
    expect: {outcomes: {ConfigMap/theme: created}}
