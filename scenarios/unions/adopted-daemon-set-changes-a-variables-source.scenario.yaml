version: 1
name: adopted-daemon-set-changes-a-variables-source
about: By force, a variable's old source goes though its creator holds it, and the server counts the new template in an annotation of the creator's.
level: optional
tags: [unions]
needs: [adopt]
strategies: [server-side]
steps:
  - edit:
      manager: founder
      create:
        apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: agent}
        spec:
          selector: {matchLabels: {app: agent}}
          template:
            metadata: {labels: {app: agent}}
            spec:
              containers:
                - {name: agent, image: images.example/agent:1, env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]}
  - apply:
      files: [../manifests/agent.yaml]
      force: true
      overlay:
        DaemonSet/agent: {spec: {template: {spec: {containers: [{name: agent, image: images.example/agent:1, env: [{name: NODE, value: any}]}]}}}}
    expect:
      objects:
        DaemonSet/agent: {cel: ["object.spec.template.spec.containers[0].env == [{'name': 'NODE', 'value': 'any'}]"]}
