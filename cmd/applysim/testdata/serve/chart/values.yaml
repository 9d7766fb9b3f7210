tag: "1"
banner: true
