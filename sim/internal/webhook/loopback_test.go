package webhook

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("A host stands for loopback addresses, or for none", func(host, addresses string) {
	Expect(fmt.Sprint(loopbackOf(host))).To(Equal(addresses))
},
	EntryDescription("%q: %s"),
	Entry(nil, "127.0.0.2", "[127.0.0.2]"),
	Entry(nil, "::1", "[::1]"),
	Entry(nil, "LocalHost", "[127.0.0.1 ::1]"),
	Entry(nil, "0.0.0.0", "[127.0.0.1 ::1]"),
	Entry(nil, "192.0.2.1", "[]"),
	Entry(nil, "localhost.invalid", "[]"),
	Entry(nil, "", "[]"),
)
