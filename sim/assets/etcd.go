package assets

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// claimEtcd asks the stand-in for etcd whether it has a reason to refuse: a flag of its own, or objects
// that an earlier server would have left in a real one. It has no other way to show that to the user.
func claimEtcd(ctx context.Context, servers []string) error {
	client := &http.Client{
		Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	for _, server := range servers {
		address, err := url.Parse(server)
		if err != nil || !isLoopback(address.Hostname()) {
			return fmt.Errorf("--etcd-servers names %q, but objects are kept in memory, and only loopback addresses are dialled", server)
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.JoinPath("applysim", "claim").String(), nil)
		if err != nil {
			return err
		}
		reply, err := client.Do(request)
		if err != nil {
			continue // Nothing that is not there can hold objects.
		}
		reason, _ := io.ReadAll(reply.Body) // The status decides.
		reply.Body.Close()
		switch reply.StatusCode {
		case http.StatusOK:
		case http.StatusConflict:
			return errors.New(strings.TrimSpace(string(reason)))
		default:
			return fmt.Errorf("the etcd at %s is not applysim's, and would be neither read nor written; unset TEST_ASSET_ETCD", server)
		}
	}
	return nil
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return host == "localhost" || ip.IsLoopback() || ip.IsUnspecified()
}
