package kustomization

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestKustomization(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "kustomization")
}

var _ = Describe("an address", func() {
	It("is known in each way to write a repository", func() {
		Expect([]string{"github.com/a/b?ref=v1", "git@host.invalid:a/b.git", "ssh://host.invalid/a/b", "git::https://host.invalid/a/b", "file:///a/b"}).
			To(HaveEach(MatchRegexp(address.String())))
		Expect(address.MatchString("logo@2x.png")).To(BeFalse())
	})
})
