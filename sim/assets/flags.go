package assets

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/applysim/applysim/sim/backend"
	"github.com/applysim/applysim/sim/memory"
)

// serving says where to listen. It is read apart from the other flags, since a refusal of those is served too.
type serving struct {
	address, certDir, certFile, keyFile string
	port                                int
	version                             bool
}

func (s *serving) addFlags(set *pflag.FlagSet) {
	set.StringVar(&s.address, "bind-address", "127.0.0.1", "")
	set.IntVar(&s.port, "secure-port", 6443, "")
	set.StringVar(&s.certDir, "cert-dir", "", "")
	set.StringVar(&s.certFile, "tls-cert-file", "", "")
	set.StringVar(&s.keyFile, "tls-private-key-file", "", "")
	set.BoolVar(&s.version, "version", false, "")
}

func (s *serving) hostPort() string {
	return net.JoinHostPort(cmp.Or(s.address, "127.0.0.1"), strconv.Itoa(s.port))
}

func (s *serving) keyPair() (certFile, keyFile string) {
	return cmp.Or(s.certFile, filepath.Join(s.certDir, "apiserver.crt")), cmp.Or(s.keyFile, filepath.Join(s.certDir, "apiserver.key"))
}

func newFlagSet() *pflag.FlagSet {
	set := pflag.NewFlagSet("kube-apiserver", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	return set
}

func parseServing(args []string) (s serving, err error) {
	set := newFlagSet()
	set.ParseErrorsAllowlist.UnknownFlags = true
	s.addFlags(set)
	err = set.Parse(args)
	return s, err
}

// settings are what the flags ask of the cluster. Their defaults are kube-apiserver's.
type settings struct {
	server         backend.Server
	authentication authenticationFlags
	etcdServers    []string
}

func parseSettings(args []string) (s settings, err error) {
	set := newFlagSet()
	new(serving).addFlags(set)
	s.authentication.addFlags(set)
	set.StringSliceVar(&s.etcdServers, "etcd-servers", nil, "")
	set.StringSliceVar(&s.server.EnableAdmissionPlugins, "enable-admission-plugins", nil, "")
	set.StringSliceVar(&s.server.DisableAdmissionPlugins, "disable-admission-plugins", nil, "")
	set.StringSliceVar(&s.server.AuthorizationModes, "authorization-mode", []string{backend.AlwaysAllow}, "")
	set.Var(&s.server.NodePorts, "service-node-port-range", "")
	ranges, privileged := set.String("service-cluster-ip-range", "", ""), set.Bool("allow-privileged", false, "")
	gates, runtimeConfig := set.StringSlice("feature-gates", nil, ""), set.StringSlice("runtime-config", nil, "")
	addIdleFlags(set)
	if err := set.Parse(args); err != nil {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
			return s, fmt.Errorf("the flag --%s is not modelled", unknown.GetSpecifiedName())
		}
		return s, err
	}
	if words := strings.TrimSpace(strings.Join(set.Args(), " ")); words != "" {
		return s, fmt.Errorf("%q is not a flag", words)
	}
	s.server.ForbidPrivileged = !*privileged
	s.server.ServiceAccountAdmission = !slices.Contains(s.server.DisableAdmissionPlugins, backend.ServiceAccounts)
	var faults [3]error
	s.server.ServiceRanges, faults[0] = parseRanges(*ranges)
	s.server.FeatureGates, faults[1] = parseSwitches("feature-gates", *gates)
	s.server.RuntimeConfig, faults[2] = parseSwitches("runtime-config", *runtimeConfig)
	return s, cmp.Or(errors.Join(faults[:]...), memory.Check(s.server))
}

func parseRanges(text string) (ranges []netip.Prefix, err error) {
	for each := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(each))
		if err != nil {
			return nil, fmt.Errorf("--service-cluster-ip-range: %q is not a CIDR such as 10.96.0.0/12", each)
		}
		ranges = append(ranges, prefix.Masked())
	}
	return ranges, nil
}

// parseSwitches reads NAME=true and NAME=false. An API may be named alone, and a gate may name its component.
func parseSwitches(flag string, pairs []string) (map[string]bool, error) {
	switches := map[string]bool{}
	for _, pair := range slices.DeleteFunc(pairs, func(pair string) bool { return pair == "" }) {
		name, value, _ := strings.Cut(strings.ReplaceAll(pair, " ", ""), "=")
		if flag == "runtime-config" {
			value = cmp.Or(value, "true")
		} else {
			name = strings.TrimPrefix(name, "kube:")
		}
		on, err := strconv.ParseBool(value)
		if err != nil {
			return nil, fmt.Errorf("--%s: %q is not NAME=true or NAME=false", flag, pair)
		}
		switches[name] = on
	}
	return switches, nil
}
