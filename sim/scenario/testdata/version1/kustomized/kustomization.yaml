configMapGenerator: [{name: built, literals: [a=1], options: {disableNameSuffixHash: true}}]
