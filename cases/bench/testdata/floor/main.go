// Command floor is the least that envtest takes for an etcd or a kube-apiserver. Its time is envtest's own.
package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
)

var replies = map[string]string{
	"/api":                       `{"kind":"APIVersions","versions":["v1"]}`,
	"/apis":                      `{"kind":"APIGroupList","apiVersion":"v1"}`,
	"/api/v1":                    `{"kind":"APIResourceList","groupVersion":"v1","resources":[{"name":"namespaces","kind":"Namespace"}]}`,
	"/api/v1/namespaces/default": `{"kind":"Namespace","apiVersion":"v1"}`,
}

func main() {
	flags := map[string]string{}
	for _, arg := range os.Args[1:] {
		name, value, _ := strings.Cut(arg, "=")
		flags[name] = value
	}
	answer := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, replies[r.URL.Path])
	})
	if address, isEtcd := flags["--listen-client-urls"]; isEtcd {
		log.Fatal(http.ListenAndServe(strings.TrimPrefix(address, "http://"), answer))
	}
	if folder, isAPIServer := flags["--cert-dir"]; isAPIServer {
		log.Fatal(http.ListenAndServeTLS("127.0.0.1:"+flags["--secure-port"], folder+"/apiserver.crt", folder+"/apiserver.key", answer))
	}
}
