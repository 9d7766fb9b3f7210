version: 1
name: failed-list-forgets-no-kind
about: A 404 on a list says nothing of what the kind holds, so a later prune must still find it.
level: optional
tags: [faults]
strategies: [client-side, server-side]
steps:
  - apply: {files: [../manifests/settings.yaml, ../manifests/front.yaml], prune: true}
  - fault: {verb: list, object: Service/front, status: 404, optional: true}
  - apply: &smaller {files: [../manifests/settings.yaml], prune: true}
    expect: {mayFail: true}
  - apply: *smaller
    expect:
      objects: {Service/front: {exists: false}}
