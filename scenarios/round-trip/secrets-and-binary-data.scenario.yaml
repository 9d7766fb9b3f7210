version: 1
name: secrets-and-binary-data
about: Every byte of binary data and of a Secret is stored, and a Secret's values go nowhere else.
tags: [round-trip]
steps:
  - apply:
      files: [../manifests/shop.yaml]
      overlay: &reader
        Deployment/shop:
          spec:
            template:
              spec:
                containers:
                  - name: server
                    image: images.example/shop:1
                    envFrom: [{secretRef: {name: encoded, optional: true}}]
                    env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: plain, key: password, optional: true}}}]
      objects:
        - apiVersion: v1
          kind: ConfigMap
          metadata: {name: firmware}
          binaryData:
            every-byte: AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8gISIjJCUmJygpKissLS4vMDEyMzQ1Njc4OTo7PD0+P0BBQkNERUZHSElKS0xNTk9QUVJTVFVWV1hZWltcXV5fYGFiY2RlZmdoaWprbG1ub3BxcnN0dXZ3eHl6e3x9fn+AgYKDhIWGh4iJiouMjY6PkJGSk5SVlpeYmZqbnJ2en6ChoqOkpaanqKmqq6ytrq+wsbKztLW2t7i5uru8vb6/wMHCw8TFxsfIycrLzM3Oz9DR0tPU1dbX2Nna29zd3t/g4eLj5OXm5+jp6uvs7e7v8PHy8/T19vf4+fr7/P3+/w==
            text: b25seSB0ZXh0Cg==
            empty: ""
        - apiVersion: v1
          kind: Secret
          metadata: {name: encoded}
          data:
            password: WnE3LWZpcnN0LTRiZTE5YzBk
            every-byte: //79/Pv6+fj39vX08/Lx8O/u7ezr6uno5+bl5OPi4eDf3t3c29rZ2NfW1dTT0tHQz87NzMvKycjHxsXEw8LBwL++vby7urm4t7a1tLOysbCvrq2sq6qpqKempaSjoqGgn56dnJuamZiXlpWUk5KRkI+OjYyLiomIh4aFhIOCgYB/fn18e3p5eHd2dXRzcnFwb25tbGtqaWhnZmVkY2JhYF9eXVxbWllYV1ZVVFNSUVBPTk1MS0pJSEdGRURDQkFAPz49PDs6OTg3NjU0MzIxMC8uLSwrKikoJyYlJCMiISAfHh0cGxoZGBcWFRQTEhEQDw4NDAsKCQgHBgUEAwIBAA==
            newline: IEh4Mi1wYWRkZWQtNzdhMWU2DQo=
            twice-encoded: Vm00MUxYUjNhV05sTFRCak9ETmtNZz09
            empty: ""
        - apiVersion: v1
          kind: Secret
          metadata: {name: plain}
          stringData:
            password: Kd4-first-91f6a2e7
            awkward: " pa$$w0rd $HOME {{ x }} 'é' \\n --- #7c41\n"
            file: "-----BEGIN Fq5-----\r\n\tFq5 ${PATH} `id` 100%s <a>&\"日本語\" \n\n---\n# Fq5-file-0be7a3 \n\n"
            digits: "007719253384"
            like-base64: UHc4LWxpa2UtNWUyYjkw
            empty: ""
        - apiVersion: v1
          kind: Secret
          metadata: {name: certificate}
          type: kubernetes.io/tls
          data: {tls.crt: VGMxLWNlcnRpZmljYXRlLTNkOTBiNw==, tls.key: VGs2LXByaXZhdGUtZTU4YTE0}
        - apiVersion: v1
          kind: Secret
          metadata: {name: registry}
          type: kubernetes.io/dockerconfigjson
          stringData: {.dockerconfigjson: '{"auths": {"images.example": {"password": "Rg3-registry-6b07f5"}}}'}
    expect:
      outcomes: {ConfigMap/firmware: created, Secret/encoded: created, Secret/plain: created}
  - name: the passwords are rotated
    apply:
      files: [../manifests/shop.yaml]
      overlay: *reader
      objects:
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: firmware}, binaryData: {every-byte: //79/A==}}
        - {apiVersion: v1, kind: Secret, metadata: {name: encoded}, data: {password: WnE3LXNlY29uZC1hMzBmNThjMg==}}
        - {apiVersion: v1, kind: Secret, metadata: {name: plain}, stringData: {password: Kd4-second-2c7d05b9, awkward: Aw9-second-f41e60, file: Fq5-second-63c1d8, digits: "007719253385", like-base64: Lb0-second-8d52c3, empty: ""}}
    expect:
      outcomes: {Secret/encoded: configured, Secret/plain: configured, Deployment/shop: unchanged}
      objects:
        ConfigMap/firmware: {absent: [.binaryData.text, .binaryData.empty]}
        Secret/encoded: {absent: [.data.newline, .data.empty]}
