apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop-eu}}
  # One name in several namespaces, with the same content and with other.
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {of: default}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: shop}, data: {of: shop}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: shop-eu}, data: {of: shop}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: kube-system}, data: {of: system}}
  # One name in several kinds.
  - {apiVersion: v1, kind: Secret, metadata: {name: web}}
  - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: None}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: web}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: web}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: shop}, data: {of: a-namespace}}
  # Names that become one when they are folded, joined to a namespace, made safe for a file, or cut short.
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: Web}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "web:1"}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: web_1}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: eu-web, namespace: shop}, data: {of: joined}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: web-1}, data: {of: dash}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: web.1}, data: {of: dot}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: web1}, data: {of: nothing}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: "1"}, data: {of: number}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: "01"}, data: {of: number}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: longlonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglong-a}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: longlonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglonglong-b}}
