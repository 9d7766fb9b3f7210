version: 1
name: lost-reply-to-a-delete
about: A recreation goes on when the reply to its delete is lost.
level: optional
tags: [faults]
strategies: [client-side, server-side, force-replace]
needs: [retry]
steps:
  - apply: {files: [../manifests/readers.yaml]}
  - fault: {verb: delete, object: RoleBinding/readers, loseReply: true}
  - apply:
      files: [../manifests/readers.yaml]
      onImmutable: recreate
      overlay: {RoleBinding/readers: {roleRef: {name: writer}}}
    expect:
      outcomes: {RoleBinding/readers: recreated}
