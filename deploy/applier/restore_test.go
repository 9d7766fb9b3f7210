package applier_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/applysim/applysim/deploy/applier"
)

func pass(serve func() (*http.Response, error)) (*http.Response, error) { return serve() }

var _ = Describe("a recreate that fails", func() {
	sealed := func(value string) object { return configMap("a", `{k: "`+value+`"}`, `{immutable: true}`) }

	under(strategies, func(with options) {
		with = recreating(with)

		It("puts the old object back after a 409 and then a 403", func() {
			apply(with, sealed("1"))
			wire.before("DELETE", "/a", func() {
				wire.on("WRITE", "", 1, answer(stale))
				wire.on("WRITE", "", 1, answer(forbidden))
			})
			Expect(refusal(with, sealed("2"))).To(MatchError(ContainSubstring("was put back")))
			Expect(stored(sealed(""), ".data.k")).To(Equal("1"))
		})

		It("puts the old object back when the context ends after the delete", func() {
			apply(with, sealed("1"))
			doomed, cancel := context.WithCancel(ctx)
			wire.on("DELETE", "/a", 1, func(serve func() (*http.Response, error)) (*http.Response, error) {
				defer cancel()
				return serve()
			})
			Expect(errorOf(newApplier().Apply(doomed, applier.Objects([]object{sealed("2")}), with))).To(MatchError(context.Canceled))
			Expect(stored(sealed(""), ".data.k")).To(Equal("1"))
		})

		// From the delete on, each request meets the next of a generated run of faults.
		It("leaves the old object or the new one, whatever the faults", func() {
			things := schema.GroupResource{Resource: "configmaps"}
			var cancel context.CancelFunc
			faults := map[string]reaction{
				"none": pass, "409": answer(stale), "403": answer(forbidden), "500": answer(internal), "lost reply": loseReply,
				"exists": answer(apierrors.NewAlreadyExists(things, "a")), "422": answer(apierrors.NewInvalid(schema.GroupKind{Kind: "ConfigMap"}, "a", nil)),
				"429": answer(apierrors.NewTooManyRequests("busy", 1)), "404": answer(apierrors.NewNotFound(things, "")),
				"cancel": func(serve func() (*http.Response, error)) (*http.Response, error) {
					defer cancel()
					return serve()
				},
			}
			names, random, failures := slices.Sorted(maps.Keys(faults)), rand.New(rand.NewPCG(1, 0)), 0
			apply(with, sealed("0"))
			for round := range 60 {
				old, next, run := stored(sealed(""), ".data.k"), fmt.Sprint(round+1), make([]string, 1+random.IntN(7))
				for i := range run {
					run[i] = names[random.IntN(len(names))]
				}
				left := run
				inject := func(serve func() (*http.Response, error)) (*http.Response, error) {
					if len(left) == 0 {
						return serve()
					}
					defer func() { left = left[1:] }()
					return faults[left[0]](serve)
				}
				wire.on("DELETE", "/a", 1, func(serve func() (*http.Response, error)) (*http.Response, error) {
					wire.on("GET", "/a", always, inject)
					wire.on("WRITE", "", always, inject)
					return inject(serve)
				})
				var doomed context.Context
				doomed, cancel = context.WithCancel(ctx)
				with := with
				with.DeleteTimeout = -1
				_, err := newApplier().Apply(doomed, applier.Objects([]object{sealed(next)}), with)
				cancel()
				wire.traps = nil

				allowed := []string{next}
				if err != nil {
					allowed, failures = append(allowed, old), failures+1
				}
				Expect(live(sealed(""))).To(HaveField("Object", HaveKeyWithValue("data", HaveKeyWithValue("k", BeElementOf(allowed)))), "after %q: %v", run, err)
			}
			Expect(failures).To(BeNumerically(">", 15), "too few runs fail to prove anything")
		})
	})
})
