package assets

import (
	"errors"
	"strconv"

	"github.com/spf13/pflag"
)

// addIdleFlags accepts the flags that cannot change a reply: they tune logs, caches, etcd's client and shutting down,
// or name what nothing here calls. Any flag that is neither here nor honoured is refused.
func addIdleFlags(set *pflag.FlagSet) {
	set.StringP("v", "v", "", "")
	for _, name := range []string{
		"vmodule", "logging-format", "log-flush-frequency",
		"advertise-address", "external-hostname", "endpoint-reconciler-type",
		"default-watch-cache-size", "watch-cache-sizes", "delete-collection-workers", "http2-max-streams-per-connection",
		"etcd-prefix", "etcd-count-metric-poll-period", "etcd-db-metric-poll-interval", "etcd-healthcheck-timeout", "etcd-readycheck-timeout",
		"storage-backend", "storage-media-type",
		"shutdown-delay-duration", "shutdown-watch-termination-grace-period",
		"kubelet-certificate-authority", "kubelet-client-certificate", "kubelet-client-key", "kubelet-preferred-address-types", "kubelet-timeout",
	} {
		set.String(name, "", "")
	}
	for _, name := range []string{"profiling", "contention-profiling", "watch-cache", "enable-priority-and-fairness", "shutdown-send-retry-after"} {
		set.Bool(name, false, "")
	}
	// No request is ever turned away, so a limit may be raised or lifted, and not lowered.
	for name, byDefault := range map[string]int{"max-requests-inflight": 400, "max-mutating-requests-inflight": 200} {
		set.Func(name, "", func(text string) error {
			limit, err := strconv.Atoi(text)
			if err == nil && limit != 0 && limit < byDefault {
				return errors.New("a limit below the default is not modelled")
			}
			return err
		})
	}
}
