version: 1
name: keys-are-not-interpreted
about: Keys that differ only in case, look like numbers or share a name with a field of Kubernetes stay as they are.
tags: [round-trip]
needs: [custom-resources]
steps:
  - apply: {files: [../manifests/gadgets.yaml]}
  - apply:
      objects:
        - apiVersion: v1
          kind: ConfigMap
          metadata:
            name: keys
            labels: &labels {tier: a, Tier: b, app: c, app.kubernetes.io/name: d, app.kubernetes.io/version: e, shop.example/a.b: f}
            annotations: {note: a, Note: b, shop.example/note: c, kubernetes.io/description: d, kubectl.kubernetes.io/default-container: e, checksum/config: f}
          data: &keys
            mode: a
            Mode: b
            MODE: c
            log-level: d
            log_level: e
            log.level: f
            logLevel: g
            log: h
            .hidden: i
            _private: j
            -dashed: k
            "1": l
            "01": m
            "1.0": p
            "true": q
            "on": r
            "y": s
            "null": t
            status: u
            metadata: v
            kind: w
            apiVersion: x
            name: z
            namespace: aa
            uid: ab
            resourceVersion: ac
            creationTimestamp: ad
            managedFields: ae
            generation: af
            items: ag
            password: ah
            __proto__: ai
        - apiVersion: shop.example/v1
          kind: Gadget
          metadata: {name: keys, labels: *labels}
          spec:
            model: a
            text: " $HOME ${PATH} `id` {{ .x }} 100%s \\n <a> & é 日本語 🚀 # c\r\n---\n\ttabbed \n\n"
            steps: ["no", "0644", "1e3", "null", "", "2030-01-02"]
            settings: *keys
            values:
              "a/b~c": a
              "with space": b
              "ключ": c
              "$ref": d
              "a[0]": e
              "a.b": f
              a: {b: g}
              status: {phase: kept}
              metadata: {uid: kept, creationTimestamp: kept}
              items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: not-an-object}}]
              deep: {a: {b: {c: {d: {e: {f: {g: {h: {i: {j: {k: {l: {m: {o: {p: {q: [[[[bottom]]]]}}}}}}}}}}}}}}}}
    expect:
      outcomes: {ConfigMap/keys: created, Gadget/keys: created}
  - name: one of the keys that differ in case goes, and another changes
    apply:
      objects:
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: keys, labels: {Tier: b}}, data: {mode: a, MODE: C}}
    expect:
      objects:
        ConfigMap/keys: {cel: ["object.data.size() == 2", "!('tier' in object.metadata.labels)"]}
