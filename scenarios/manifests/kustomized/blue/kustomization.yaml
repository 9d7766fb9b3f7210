resources: [../base]
configMapGenerator:
  - name: theme
    literals: [colour=blue]
    options: {labels: {generated: theme}}
