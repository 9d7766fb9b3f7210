version: 1
name: refused
strategies: [server-side]
steps:
  - apply: {objects: [{apiVersion: v1, kind: Secret, metadata: {name: login}}]}
    expect: {error: {class: other}, objects: {Secret/login: {exists: false}}}
