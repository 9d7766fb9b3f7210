# Every key of version 1. Files like this one are in users' repositories, so it
# must load and pass for ever: add to it, and never change what is there.
version: 1
name: every-key
about: Version 1 of the format keeps its meaning.
level: optional
tags: [format]
incidents: [https://example.com/incident]
strategies: [server-side]
needs: [custom-resources]
waive: {merge-spares-inputs: shows how an invariant is waived}
steps:
  - pods: {of: Deployment/web, readyAfter: 20s, controllerLag: 5s, terminateAfter: 1s}
  - pods: {of: Job/shop/migrate, runFor: 10s, exitCode: 0}
  - name: first release
    apply:
      files: [web.yaml]
      without: [ConfigMap/spare]
      createNamespace: true
      objects:
        - &definition
          apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata: {name: caches.example.com}
          spec:
            group: example.com
            scope: Namespaced
            names: {kind: Cache, plural: caches}
            versions:
              - name: v1
                served: true
                storage: true
                subresources: {status: {}}
                schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
        - {apiVersion: example.com/v1, kind: Cache, metadata: {name: hot}}
        - apiVersion: batch/v1
          kind: Job
          metadata: {name: migrate, namespace: shop}
          spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: migrate}]}}}
    expect:
      outcomes: {Deployment/web: created, Job/shop/migrate: created, Cache.example.com/hot: created}
      objects:
        ConfigMap/spare: {exists: false}
        Deployment/web:
          match: {spec: {replicas: 2}}
          absent: [.spec.paused]
          owners: {.spec.replicas: [subject]}
          cel: [before == null && object.metadata.generation == 1]

  - status:
      of: Cache/hot
      script:
        - {status: {phase: Cold}, truth: progressing}
        - {after: 15s, status: {phase: Warm}, observed: true, truth: ready}
  - fault: {verb: watch, dropWatch: true, optional: true}
  - wait:
      objects: [Deployment/web, Job/shop/migrate, Cache/hot]
      timeout: 2m
      rules: {Cache: {ready: self.status.phase == "Warm", failed: self.status.phase == "Lost"}}
    expect: {verdict: ready, elapsed: {min: 25s, max: 30s}}

  - edit: {object: Deployment/web, manager: autoscaler, subresource: scale, patch: {spec: {replicas: 4}}}
  - apply: {files: [web.yaml], dryRun: true}
    expect:
      error: {class: conflict, fields: [.spec.replicas], conflicts: [{field: .spec.replicas, manager: autoscaler}]}
  - fault: {verb: apply, object: Deployment/web, dryRuns: true, skip: 0, times: 1, status: 429, retryAfter: 1s}
  - fault: {verb: write, object: ConfigMap/spare, delay: 2s}
  - apply: {files: [web.yaml], force: true}

  - fault: {verb: write, object: ConfigMap/spare, loseReply: true}
  - apply: {files: [web.yaml], overlay: {ConfigMap/spare: {data: {a: "1"}}}}
    expect: {mayFail: true}
  - fault: {verb: write, kill: true}
  - fault: {verb: write, before: [{object: ConfigMap/spare, patch: {data: {b: "2"}}}]}
  - apply: {files: [web.yaml], overlay: {ConfigMap/spare: {data: {a: "2"}}}, strategy: client-side}

  - pods: {of: Deployment/web, stuck: ImagePullBackOff}
  - apply:
      files: [web.yaml]
      overlay: &moved
        Deployment/web: {spec: {selector: {matchLabels: {tier: front}}, template: {metadata: {labels: {tier: front}}}}}
    expect:
      errors: {Deployment/web: {class: immutable, fields: [.spec.selector]}}
  - apply: {files: [web.yaml], overlay: *moved, onImmutable: recreate, prune: true, allowDataLoss: true}
    expect:
      outcomes: {Deployment/web: recreated, Job/shop/migrate: removed}
  - wait: {objects: [Deployment/web], timeout: 1m}
    expect: {verdict: [failed, timeout], reason: ImagePullBackOff}

  - edit: {create: {apiVersion: v1, kind: ConfigMap, metadata: {name: notes}, data: {a: "1"}}}
  - edit: {manager: other, force: true, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: notes}, data: {a: "2"}}}
  - edit: {delete: ConfigMap/notes, propagation: Foreground, after: 30s}
  - edit: {object: ConfigMap/spare, delete: true}
  - advance: 10s
  - wait: {objects: [ConfigMap/notes], deleted: true}

  - merge:
      crd: *definition
      detectConflicts: true
      recorded: {apiVersion: example.com/v1, kind: Cache, spec: {size: 1}}
      desired: {apiVersion: example.com/v1, kind: Cache, spec: {size: 2}}
      live: {apiVersion: example.com/v1, kind: Cache, spec: {size: 1, zone: a}}
    expect:
      result: {apiVersion: example.com/v1, kind: Cache, spec: {size: 2, zone: a}}

  - setup:
      files: [web.yaml]
      kustomize: kustomized
      without: [ConfigMap/spare]
      namespace: team
      manager: platform
      clientSide: true
      force: false
      overlay: {Deployment/web: {spec: {replicas: 3}}}
      strategicOverlay: {Deployment/web: {spec: {minReadySeconds: 1}}}
      objects:
        - {apiVersion: v1, kind: Namespace, metadata: {name: team}}
        - apiVersion: rbac.authorization.k8s.io/v1
          kind: RoleBinding
          metadata: {name: developers}
          roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
          subjects: [{kind: Group, name: developers}]
  - edit: {create: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web, namespace: team},
      spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}}
  - load: {of: HorizontalPodAutoscaler/team/web, replicas: 3}
  - edit: {as: visitor, asGroups: [guests], clientSide: true, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: mine}}}
    expect: {error: {code: 403, reason: Forbidden, message: visitor}}
  - pods: {of: Pod/team/probe, image: probe, readyAfter: 1s}
  - apply:
      kustomize: kustomized
      objects: [{apiVersion: v1, kind: Pod, metadata: {name: probe}, spec: {containers: [{name: probe, image: probe}]}}]
      strategicOverlay: {ConfigMap/built: {data: {b: "2"}}}
      namespace: team
      as: developer
      asGroups: [developers]
    expect:
      warnings: []
      maxWrites: 10
      selected:
        - {kind: Pod, namespace: team, selector: app=web, ready: true, where: has(object.spec.nodeName), count: 3, each: {absent: [.spec.hostname]}}
      always:
        objects: {ConfigMap/team/built: {match: {data: {a: "1"}}}}
        selected: [{kind: Pod, namespace: team, min: 3, max: 4}]
  - wait: {applied: true, timeout: 10s, as: root, asGroups: ["system:masters"]}
    expect: {verdict: [failed, timeout]}
  - webhook: {name: a.example.com, kinds: [Secret], operations: [DELETE], when: request.name == 'a', deny: never, status: 422, optional: true}
  - webhook: {kinds: [Secret], down: true, failurePolicy: Ignore, for: 1m, optional: true}
  - webhook: {kinds: [Secret], patch: {type: Opaque}, optional: true}
  - webhook: {remove: true}
