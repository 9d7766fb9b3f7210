package controllers

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net/netip"
	"strconv"

	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apiserver/pkg/storage/names"
)

// What a real cluster draws at random comes from a digest of names here, so
// that it is the same on every run and every backend.

var (
	podAddresses          = netip.MustParsePrefix("10.128.0.0/9")
	nodeAddresses         = netip.MustParsePrefix("172.16.0.0/12")
	loadBalancerAddresses = netip.MustParsePrefix("198.18.0.0/15")
)

func digest(parts ...string) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%q", parts))
}

func pick(among int, parts ...string) int {
	sum := digest(parts...)
	return int(binary.BigEndian.Uint64(sum[:]) % uint64(among))
}

func address(within netip.Prefix, parts ...string) string {
	first := within.Addr().As4()
	host := 1 + pick(1<<(32-within.Bits())-2, parts...)
	binary.BigEndian.PutUint32(first[:], binary.BigEndian.Uint32(first[:])+uint32(host))
	return netip.AddrFrom4(first).String()
}

// freeName gives the next name in a series that no object has. Its turn is used
// up only by a call to spend, so a refused pod is tried again under the same name.
func (s *Set) freeName(r *resource, namespace, series string, spell func(sum [sha256.Size]byte) string) (name string, spend func()) {
	key := r.Resource + "/" + namespace + "/" + series
	for turn := s.named[key]; ; turn++ {
		name = spell(digest(key, strconv.Itoa(turn)))
		if s.cache.byRef[r.ref(namespace, name)] == nil {
			return name, func() { s.named[key] = turn + 1 }
		}
	}
}

func (s *Set) podName(namespace, prefix string) (name string, spend func()) {
	return s.freeName(pods, namespace, prefix, func(sum [sha256.Size]byte) string {
		suffix := sum[:5]
		for i := range suffix {
			suffix[i] &= 0x7f
		}
		return prefix[:min(len(prefix), names.MaxGeneratedNameLength)] + rand.SafeEncodeString(string(suffix))
	})
}

func (s *Set) volumeName(claim Ref) (name string, spend func()) {
	return s.freeName(volumes, "", claim.String(), func(sum [sha256.Size]byte) string {
		return fmt.Sprintf("pvc-%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
	})
}
