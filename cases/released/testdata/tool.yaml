version: 1
name: tool
features: [server-side]
apply: [go, "{manifest}"]
