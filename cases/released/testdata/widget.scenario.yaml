version: 1
name: widget
strategies: [reconcile]
steps:
  - apply:
      files: [crds/widgets.yaml]
      objects: [{apiVersion: example.com/v1, kind: Widget, metadata: {name: knob}}]
    expect: {objects: {ConfigMap/knob: {match: {data: {colour: blue}}}}}
