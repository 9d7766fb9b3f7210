# The quota is an export, in a namespace that no manifest declares.
apiVersion: v1
kind: ResourceQuota
metadata: {name: few, namespace: shop, uid: 0b1c6a52-5c0e-4f0e-9d55-3f1f3c1c7a11, resourceVersion: "8812"}
spec: {hard: {pods: "2"}}
status: {hard: {pods: "2"}, used: {pods: "2"}}
---
# This pod is older than the policy that would refuse it.
apiVersion: v1
kind: Pod
metadata: {name: old, namespace: shop}
spec: {containers: [{name: app, image: "app:latest"}]}
