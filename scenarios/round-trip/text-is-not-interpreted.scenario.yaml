version: 1
name: text-is-not-interpreted
about: Text that means something to a shell, a template, YAML or JSON is stored as text, wherever it stands.
tags: [round-trip]
steps:
  - name: one object exists, with plain values
    apply:
      objects:
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: changed}, data: {shell: plain, yaml: plain}}
  - apply:
      objects:
        - apiVersion: v1
          kind: ConfigMap
          metadata:
            name: created
            labels: {version: "1.10", enabled: "true", build: "007", commit: "1e3", empty: "", Mixed_Case: Mixed_Case}
          data: &texts
            shell: &shell 'echo $HOME ${PATH} ${UNSET:-x} $UNSET $(date) `id` $$ $1 \$kept ~ * ; a && b | c > d !! %PATH%'
            templates: &templates '{{ .Values.x }} {{- end }} {{{raw}}} {% if x %} {# c #} <%= x %> <no value> #{x} ${{ x }} {0} {name} {} [[ x ]] __NAME__ @NAME@'
            formats: &formats '100% %s %d %% %20 %2F a+b \n \t \\ \u00e9 \x41 \1 & C:\new\table'
            markup: &markup '<a href="https://shop.example/?a=1&b=2#top">it''s &amp; &lt; "quoted"</a> <!-- c --> /* c */ // c # c'
            quoted: '"in quotes"'
            apostrophes: "'in apostrophes'"
            yaml: &yaml "# comment\n%YAML 1.1\n---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: other # why\n  namespace: default\n  creationTimestamp: null\nstatus: {}\nimage: web:latest\nreplicas: 3\nk: &a !!str v\n<<: *a\n...\n---\n- last\n"
            dashes: &dashes "a --- b ---\n-----BEGIN NOTE-----\n"
            json: &json "{ \"z\": 1.0,  \"a\": [ 1e3, null ], \"z\": 12345678901234567890 }"
            spaces: &spaces "  two  spaces  "
            blank: " "
            lines: &lines "\n\n  indented\n\ttabbed\ttwice\ntrailing  \n\n\nCRLF\r\nCR\rend\n\n\n"
            one-line: "ends in a newline\n"
            script: "#!/bin/sh\nrun \\\n  on"
            folded: &folded a long line of plain words that an encoder would fold once it has passed eighty columns or so,  and then again  once it has passed as many more
            controls: "NUL\0 bell\a escape\e[31m feed\f"
            unicode: &unicode "é e\u0301 ß İ ﬁ Ａ “quoted” – — … € 日本語 עברית 🚀 👩‍💻 no\u00a0break zero\u200bwidth line\u2028separator \ufffd"
            mark: "\ufeffbyte order mark"
            case: &case MiXeD Case
            path: &path ./a//b/../c/
            url: HTTP://User@Shop.Example:80/a%2fb/../?z=1&a=2
            assignments: &assignments a=b=c,d,,e;f
            base64: aGVsbG8gd29ybGQ=
            reference: "@/etc/hostname"
            empty: ""
            boolean: "true"
            capital: "False"
            norway: "no"
            switch: "on"
            nothing: "null"
            tilde: "~"
            integer: "42"
            zero: "0"
            octal: "0644"
            not-octal: "089"
            hex: "0x1F"
            exponent: "1e3"
            decimal: "1.10"
            grouped: "1_000"
            signed: "+1"
            infinite: ".inf"
            sexagesimal: "12:30:45"
            date: "2030-01-02"
            time: "2030-01-02T03:04:05+01:00"
            quantity: 1024Mi
            list: "[]"
            map: "{}"
            item: "- a"
            pair: "a: b"
            alias: "*a"
            separator: "---"
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: changed, annotations: *texts}, data: *texts}
        - apiVersion: apps/v1
          kind: Deployment
          metadata: {name: shop}
          spec:
            paused: true
            selector: {matchLabels: {app: shop}}
            template:
              metadata: {labels: {app: shop}, annotations: {shell: *shell, templates: *templates, unicode: *unicode, port: "8080", scrape: "true"}}
              spec:
                containers:
                  - name: server
                    image: images.example:5000/Shop/server:1.10@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
                    command: [sh, -c, *shell]
                    args: [*templates, *formats, *markup, *yaml, *dashes, *json, *spaces, *lines, *folded, *unicode, *case, *path, *assignments, "", "42", "true", --, -v, -v]
                    env:
                      - {name: SHELL_TEXT, value: *shell}
                      - {name: REFERS_BACK, value: $(SHELL_TEXT)}
                      - {name: TEMPLATES, value: *templates}
                      - {name: FORMATS, value: *formats}
                      - {name: MARKUP, value: *markup}
                      - {name: YAML, value: *yaml}
                      - {name: JSON, value: *json}
                      - {name: SPACES, value: *spaces}
                      - {name: LINES, value: *lines}
                      - {name: UNICODE, value: *unicode}
                      - {name: ASSIGNMENTS, value: *assignments}
                      - {name: http_proxy, value: "0644"}
                      - {name: HTTP_PROXY, value: "no"}
                      - {name: dotted.name, value: ""}
                  - {name: untagged, image: shop}
                  - {name: latest, image: "shop:latest", imagePullPolicy: Never}
    expect:
      outcomes: {ConfigMap/created: created, ConfigMap/changed: configured, Deployment/shop: created}
