apiVersion: v1
kind: Secret
metadata:
  name: login
stringData:
  user: made-up-user
  password: made-up-password
