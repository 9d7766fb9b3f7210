version: 1
name: atomic-map-conflicts-whole
about: A Service's selector is one value, so adding a key to it takes all of it.
tags: [conflicts]
strategies: [server-side]
needs: [conflicts]
steps:
  - apply: {files: [../manifests/front.yaml]}
  - edit: {object: Service/front, manager: canary, patch: {spec: {selector: {track: new}}}}
  - apply: {files: [../manifests/front.yaml]}
    expect:
      error: {class: conflict, conflicts: [{field: .spec.selector, manager: canary}]}
