# Saved by applysim upgrade. Secrets hold stand-ins for their values.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
spec: {}
