package subject

import (
	"errors"
	"testing"

	"github.com/applysim/applysim/sim/scenario"
)

func FuzzSubjectFile(f *testing.F) {
	f.Add(kubectlFile)
	f.Add([]byte(`{version: 1, name: x, features: [server-side, prune], apply: [x, "{manifest}", '\{end}', "${HOME}"]}`))
	f.Add([]byte(`{version: 1, name: x, wait: ["{objects}"], timeout: 1s, bookkeeping: ["*/[a-"]}`))
	f.Add([]byte(`{version: 1, name: x, strategies: {replace: {apply: [], create: [""]}}, env: {"": x}}`))
	f.Add([]byte("version: [1]\n---\n- &a [*a]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		parsed, err := parse("fuzz.yaml", data)
		if err != nil {
			if _, located := errors.AsType[*scenario.Error](err); !located {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		parsed.VersionCommand = nil
		opened, err := parsed.open(t.Context(), "folder", func(program string) (string, error) { return program, nil })
		if err != nil || opened.Applier == nil && opened.Waiter == nil {
			t.Fatalf("a file that was accepted gives %+v, %v", opened, err)
		}
	})
}

func FuzzLiteralWord(f *testing.F) {
	for _, text := range []string{"/opt/{folder}/tool", `C:\{manifest}`, "${HOME}", "{objects}", `\\{x}`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := (argv{literal(text)}).expand(values{"folder": {"x"}, "manifest": {"x"}, "objects": {"x", "y"}}); len(got) != 1 || got[0] != text {
			t.Fatalf("%q expands to %q", text, got)
		}
	})
}
