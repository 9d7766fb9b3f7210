package standin

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestStandIns(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "standin")
}

var _ = DescribeTable("a command line's time",
	func(line, title string, after time.Duration, runs string) {
		program, args := strings.Fields(line)[0], strings.Fields(line)[1:]
		got := planTool(program, args)
		switch program {
		case sleep:
			got = planSleep(args)
		case timeout:
			got = planTimeout(args)
		}
		Expect([]any{got.title, got.after, strings.Join(got.args, " ")}).To(Equal([]any{title, after, runs}))
	},
	Entry(nil, "sleep 1m 0.5", "sleep", 60500*time.Millisecond, "1m 0.5"),
	Entry(nil, "sleep infinity", "sleep", time.Duration(0), "infinity"),
	Entry(nil, "sleep 5 soon", "sleep", time.Duration(0), "5 soon"),
	Entry(nil, "timeout -k 5 --foreground 2m make 7", "timeout 2m", 2*time.Minute, "-k 5 --foreground 31536000 make 7"),
	Entry(nil, "timeout 0 make", "timeout", time.Duration(0), "0 make"),
	Entry(nil, "kubectl -n wait --context=a rollout status x", "kubectl rollout status", time.Duration(0), "-n wait --context=a rollout status x"),
	Entry(nil, "kubectl wait x", "kubectl wait", 30*time.Second, "wait x --timeout=8760h0m0s"),
	Entry(nil, "kubectl wait --timeout=0 x", "kubectl wait", time.Duration(0), "wait --timeout=0 x"),
	Entry(nil, "kubectl wait --timeout=30 x", "kubectl wait", time.Duration(0), "wait --timeout=30 x"),
	Entry(nil, "kubectl exec x -- y --timeout=1s", "kubectl exec", time.Duration(0), "exec x -- y --timeout=1s"),
	Entry(nil, "helm --debug upgrade --timeout 90s a", "helm upgrade", 90*time.Second, "--debug upgrade --timeout 90s a --timeout=8760h0m0s"),
)

var _ = DescribeTable("date is virtual only where it counts seconds from now",
	func(virtual bool, args ...string) { Expect(asksForSeconds(args)).To(Equal(virtual)) },
	Entry(nil, true, "-u", "+%s"),
	Entry(nil, true, "-d", "+5 minutes", "+%s"),
	Entry(nil, true, "-v+5M", "+%s"),
	Entry(nil, false, "-d", "2020-01-01", "+%s"),
	Entry(nil, false, "+%F"),
)
