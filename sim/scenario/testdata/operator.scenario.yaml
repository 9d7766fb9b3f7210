version: 1
name: operator
strategies: [reconcile]
minKubernetes: "1.35"
steps:
  - apply: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: theme}}]}
  - fault: {cache: ConfigMap, lag: 10s, collapse: true}
  - edit: {delete: ConfigMap/theme}
    expect: {objects: {ConfigMap/theme: {exists: false}}}
