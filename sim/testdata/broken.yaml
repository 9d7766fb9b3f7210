kind: A
---
kind: [unclosed
