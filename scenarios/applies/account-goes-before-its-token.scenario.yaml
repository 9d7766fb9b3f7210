version: 1
name: account-goes-before-its-token
about: The cluster deletes a token Secret whose ServiceAccount does not exist yet, so the account must be written first.
level: optional
tags: [applies]
incidents:
  - https://github.com/carvel-dev/kapp/issues/514
  - https://github.com/helm/helm/pull/7355
needs: [ordering]
strategies: [client-side, server-side, replace]
steps:
  - apply:
      objects:
        - apiVersion: v1
          kind: Secret
          type: kubernetes.io/service-account-token
          metadata: {name: courier-token, annotations: {kubernetes.io/service-account.name: courier}}
        - {apiVersion: v1, kind: ServiceAccount, metadata: {name: courier}}
    expect:
      objects: {Secret/courier-token: {cel: ["'token' in object.data"]}}
