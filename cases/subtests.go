package cases

import "testing"

// Run runs a suite as subtests of t, named scenario/strategy.
func Run(t *testing.T, suite Suite) {
	t.Helper()
	r, err := suite.load()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.close(); err != nil {
			t.Error(err)
		}
	})
	if r.noServer != nil {
		r.replay(t.Context(), t, r.cases[0])
	}
	for _, c := range r.cases {
		t.Run(c.Scenario.Name+"/"+string(c.Strategy), func(t *testing.T) { r.replay(t.Context(), t, c) })
	}
}
