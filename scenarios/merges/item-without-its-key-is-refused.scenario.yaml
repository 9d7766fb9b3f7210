version: 1
name: item-without-its-key-is-refused
about: An item of a keyed list that has no key is an error, and is not dropped.
tags: [merges]
strategies: [client-side]
steps:
  - merge:
      recorded: {apiVersion: v1, kind: Pod}
      desired: {apiVersion: v1, kind: Pod, spec: {containers: [{image: "1"}, {image: "2"}]}}
      live: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a}]}}
    expect:
      error: {class: invalid}
