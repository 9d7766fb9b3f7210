version: 1
name: force-is-no-reason-to-recreate
about: Force takes fields from managers. It does not get past an immutable one.
tags: [conflicts]
strategies: [server-side]
steps:
  - apply: {files: [../manifests/readers.yaml]}
  - apply:
      files: [../manifests/readers.yaml]
      force: true
      overlay: {RoleBinding/readers: {roleRef: {name: writer}}}
    expect:
      error: {class: immutable, fields: [.roleRef]}
