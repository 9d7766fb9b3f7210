version: 1
name: ports-merge-by-number-and-protocol
about: One port number on TCP and on UDP makes two ports.
tags: [merges]
incidents:
  - https://github.com/kubernetes/kubernetes/issues/59482
strategies: [client-side]
steps:
  - merge:
      recorded: {apiVersion: v1, kind: Service, spec: {ports: [{port: 53}]}}
      desired: {apiVersion: v1, kind: Service, spec: {ports: [{port: 53}, {port: 53, protocol: UDP}]}}
      live: {apiVersion: v1, kind: Service, spec: {ports: [{port: 53, protocol: TCP}]}}
    expect:
      result: {apiVersion: v1, kind: Service, spec: {ports: [{port: 53, protocol: TCP}, {port: 53, protocol: UDP}]}}
