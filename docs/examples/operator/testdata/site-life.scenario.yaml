version: 1
name: site-life
about: A Site's children follow its spec, and leave an autoscaler and a healthy workload alone.
strategies: [reconcile]
steps:
  - pods: {of: Deployment/blog, readyAfter: 25s}
  - name: a new Site is served once its pod is ready
    apply: {files: [sites.yaml]}
    expect:
      objects:
        Site/blog: {match: {status: {phase: Serving}}}
        Service/blog: {exists: true}

  - edit: {object: Deployment/blog, manager: autoscaler, subresource: scale, patch: {spec: {replicas: 4}}}
  - name: a new image keeps the autoscaler's count, and the Service is pruned
    apply:
      files: [sites.yaml]
      overlay: {Site/blog: {spec: {image: images.example/blog:2, exposed: false}}}
    expect:
      objects:
        Deployment/blog:
          match: {spec: {replicas: 4, template: {spec: {containers: [{name: server, image: images.example/blog:2}]}}}}
        Service/blog: {exists: false}

  - name: a new track with an invalid count deletes nothing
    apply:
      files: [sites.yaml]
      overlay: {Site/blog: {spec: {track: canary, replicas: -1}}}
    expect:
      error: {class: invalid}
      objects:
        Site/blog: {match: {status: {phase: Refused}}}
        Deployment/blog: {cel: [object.metadata.uid == before.metadata.uid]}

  - name: a valid one is recreated
    apply:
      files: [sites.yaml]
      overlay: {Site/blog: {spec: {track: canary}}}
    expect:
      outcomes: {Deployment/blog: recreated}

  - name: the children go with the Site
    edit: {delete: Site/blog}
    expect:
      objects:
        Deployment/blog: {exists: false}
