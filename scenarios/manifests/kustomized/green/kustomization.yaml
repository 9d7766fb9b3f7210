resources: [../base]
configMapGenerator:
  - name: theme
    literals: [colour=green]
    options: {labels: {generated: theme}}
