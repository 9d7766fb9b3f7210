package script_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/applysim/applysim/cmd/applysim/internal/script"
)

func TestScript(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "script")
}

type texts = []string

var _ = DescribeTable("a script's habit",
	func(text, field string, want any) {
		Expect(script.Read(text, "ci/deploy.sh")).To(HaveField(field, want))
	},
	Entry(nil, "#!/usr/bin/env bash\r\n", "Interpreter", "bash"),
	Entry(nil, `kubectl apply -f "$1"`, "Arguments", texts{"{manifest}"}),
	Entry(nil, "ns=$1\nfile=\"${3:?usage}\"\nkubectl -n \"$ns\" apply \\\n -f $file", "Arguments", texts{"{namespace}", "CHANGE-ME", "{manifest}"}),
	Entry(nil, `M=${M:-k8s}; kubectl apply -f "$M" -n $NS`, "Env", map[string]string{"M": "{manifest}", "NS": "{namespace}"}),
	Entry(nil, `kubectl apply -f k8s/`, "Manifest", "k8s/manifest.yaml"),
	Entry(nil, `kubectl apply -f /etc/app.yaml`, "Manifest", ""),
	Entry(nil, `kubectl apply -f "$(dirname "$0")/../k8s/app.yaml"`, "Manifest", "k8s/app.yaml"),
	Entry(nil, "cd \"$(dirname \"$0\")\"\nkubectl apply -f app.yaml", "Manifest", "ci/app.yaml"),
	Entry(nil, `kubectl apply --server-side -f "$1"`, "Strategy", "server-side"),
	Entry(nil, "NS=shop\n[ -n \"$1\" ]\nkubectl -n $NS apply -f $1", "Namespace", "shop"),
	Entry(nil, `kubectl --context=prod apply -f "$1"`, "Context", "prod"),
	Entry(nil, `kubectl apply --prune -l app=shop -f "$1"`, "Labels", map[string]string{"app": "shop"}),
	Entry(nil, "APP=api\nkubectl rollout status \"deploy/$APP\"\nkubectl rollout status deployment ui", "Deployments", texts{"api", "ui"}),
	Entry(nil, `kubectl create configmap last-good --from-file=x`, "Bookkeeping", texts{"ConfigMap/last-good"}),
	Entry(nil, `kubectl create ns "$1" --dry-run=client -o yaml | kubectl apply -f -`, "Bookkeeping",
		texts{"Namespace/* .metadata.annotations.kubectl.kubernetes.io/last-applied-configuration"}),
	Entry(nil, "# TODO: rollout status, and rollback", "Waits", false),
	Entry(nil, "kubectl rollout status x || kubectl rollout undo x", "RollsBack", true),
)
