version: 1
name: unknown-kind-is-refused
about: A kind that the server does not have is an error.
tags: [applies]
steps:
  - apply:
      objects: [{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: strict}}]
    expect:
      outcomes: {PodSecurityPolicy/strict: failed}
      error: {class: other}
