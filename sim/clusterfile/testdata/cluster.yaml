version: 1
serviceRanges: ["fd00:10:96::/112", 10.96.0.0/16]
objects: [platform/]
