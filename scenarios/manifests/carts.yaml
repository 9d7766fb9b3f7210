apiVersion: shop.example/v1
kind: Cache
metadata:
  name: carts
spec:
  size: 2
  region: north
  shards:
    - {name: a, weight: 1}
