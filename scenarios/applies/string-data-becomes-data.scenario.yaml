version: 1
name: string-data-becomes-data
about: The server folds stringData into data and never returns it.
tags: [applies]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/95956
strategies: [client-side, server-side, replace, reconcile]
steps:
  - apply: {files: [../manifests/login.yaml]}
    expect:
      objects:
        Secret/login:
          absent: [.stringData]
          cel: ["string(base64.decode(object.data.user)) == 'made-up-user'"]
