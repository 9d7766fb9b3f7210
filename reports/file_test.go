package reports

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

var _ = Describe("a target", func() {
	var folder string
	BeforeEach(func() { folder = GinkgoT().TempDir() })
	unixOnly := func() {
		if runtime.GOOS == "windows" {
			Skip("Windows has no such files")
		}
	}

	It("is a format and a file", func() {
		Expect(ParseTargets([]string{"junit=a=b.xml"})).To(ConsistOf(Target{Format: JUnit, Path: "a=b.xml"}))
		Expect(ParseTargets([]string{"out.json"})).Error().To(MatchError(ContainSubstring("write FORMAT=FILE")))
		Expect(ParseTargets([]string{"json="})).Error().To(MatchError(ContainSubstring("names no file")))
		Expect(ParseTargets([]string{"yaml=a"})).Error().To(MatchError(ContainSubstring("use json, junit")))
	})

	It("is checked without a trace", func() {
		existing := fileWith("old")
		Expect(ParseTargets([]string{"json=" + existing, "html=" + filepath.Join(folder, "new"), "junit=" + os.DevNull, "matrix=" + os.DevNull})).To(HaveLen(4))
		Expect(contentOf(existing)).To(Equal("old"))
		Expect(os.ReadDir(folder)).To(BeEmpty())
	})

	It("is found unwritable before the run", func() {
		missing := filepath.Join(folder, "missing", "a.json")
		Expect(Target{JSON, missing}.Check()).To(MatchError(HavePrefix(missing + ": cannot write it: its folder does not exist")))
		Expect(Target{JSON, folder}.Check()).To(MatchError(ContainSubstring("it is a folder")))
		Expect(Target{JSON, filepath.Join(folder, "new") + string(filepath.Separator)}.Check()).NotTo(Succeed())
		Expect(Target{JSON, filepath.Join(fileWith(""), "a.json")}.Check()).NotTo(Succeed())
		Expect(Target{JSON, filepath.Join(folder, strings.Repeat("n", 300))}.Check()).NotTo(Succeed())
	})

	It("keeps the old file, and leaves no other, when writing fails", func() {
		path := fileWith("old")
		Expect(Target{JSON, path}.Write(Run{WallSeconds: math.NaN()})).NotTo(Succeed())
		Expect(contentOf(path)).To(Equal("old"))
		Expect(os.ReadDir(filepath.Dir(path))).To(HaveLen(1))
	})

	It("writes through a link, and keeps the file's permissions", func() {
		unixOnly()
		path, link := fileWith("old"), filepath.Join(folder, "link")
		Expect(os.Symlink(path, link)).To(Succeed())
		Expect(Target{JSON, link}.Write(oneOfEach())).To(Succeed())
		Expect(Read(path)).To(Equal(oneOfEach()))
		Expect(os.Readlink(link)).To(Equal(path))
		Expect(os.Stat(path)).To(HaveField("Mode()", os.FileMode(0o600)))
	})

	It("adds to an open descriptor, and does not replace its file", func() {
		unixOnly()
		file, err := os.OpenFile(fileWith("earlier\n"), os.O_WRONLY|os.O_APPEND, 0)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(file.Close)
		target := Target{Matrix, fmt.Sprint("/dev/fd/", file.Fd())}
		Expect(errors.Join(target.Check(), target.Write(oneOfEach()))).To(Succeed())
		Expect(contentOf(file.Name())).To(Equal("earlier\n" + written(Matrix, oneOfEach())))
	})
})

var _ = Describe("reading", func() {
	It("has the fixed keys even when there is nothing to say", func() {
		Expect(written(JSON, Run{Results: []Result{{Status: Unsupported}}})).To(MatchJSON(`{"version": 1, "wallSeconds": 0,
			"summary": {"passed": 0, "failed": 0, "unsupported": 1, "errored": 0},
			"results": [{"scenario": "", "strategy": "", "backend": "", "subject": "", "status": "unsupported", "wallSeconds": 0, "steps": []}]}`))
	})

	DescribeTable("gives back what was written", func(charset encoding.Encoding) {
		run := runOf(richResult(), resultOf("naïve", Passed))
		text := strings.Replace(strings.ReplaceAll(written(JSON, run), "\n", "\r\n"), "{", `{"addedLater": 1,`, 1)
		encoded, err := charset.NewEncoder().String(text)
		Expect(err).NotTo(HaveOccurred())
		Expect(Read(fileWith(encoded))).To(Equal(run))
	},
		Entry("in UTF-8", unicode.UTF8),
		Entry("after a byte order mark", unicode.UTF8BOM),
		Entry("in UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		Entry("in big-endian UTF-16 ", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
	)

	DescribeTable("refuses a report, at its line", func(content, problem string) {
		path := fileWith(content)
		Expect(Read(path)).Error().To(MatchError(HavePrefix(path + problem)))
	},
		Entry("empty", "", ":1: this is not a JSON report"),
		Entry("XML", "<testsuites/>", ":1: this is not a JSON report"),
		Entry("cut short", "{\n\"version\": 1,\n\"results\": [", ":3: unexpected end"),
		Entry("followed by another", "{}\n{}", ":2: invalid character"),
		Entry("nested without end", `{"a":`+strings.Repeat("[", 20_000), ":1: values are nested over the limit of 10000 levels"),
		Entry("with no version", `{"results": []}`, `:1: this is not a report: it has no "version"`),
		Entry("of a later version", "{\"results\": 7,\n\"version\": 2}", ":2: the version is 2"),
		Entry("of an upgrade", `{"version": 1, "changes": []}`, `:1: this is the report of an upgrade`),
		Entry("with a wrong type", "{\"version\": 1,\n\"results\": [{\"steps\": 1}]}", ":2: results.steps cannot be a JSON number"),
		Entry("with an unknown status", "{\"version\": 1, \"results\": [\n{\"scenario\": \"a\", \"status\": \"passed\"},\n{\"scenario\": \"b\",\n\"status\": \"ok\"}]}", `:3: the status of "b" is "ok"`),
		Entry("with a null result", `{"version": 1, "results": [null]}`, ":1: the result names no scenario"),
		Entry("with a pass whose step failed", `{"version": 1, "results": [{"scenario": "a", "status": "passed", "steps": [{"status": "failed"}]}]}`, `:1: "a" is said to have passed`),
		Entry("with a false summary", "{\"version\": 1, \"results\": [],\n\"summary\": {\"passed\": 1}}", ":2: the summary says 1 passed"),
		Entry("with an impossible shard", "{\"version\": 1, \"results\": [],\n\"shard\": {\"index\": 0, \"count\": 2}}", ":2: there is no shard 0/2"),
	)

	DescribeTable("refuses a baseline, at its line", func(content, problem string) {
		path := fileWith(content)
		Expect(ReadBaseline(path)).Error().To(MatchError(HavePrefix(path + problem)))
	},
		Entry("that is a report", `{"version": 1, "results": []}`, ":1: this is not a baseline"),
		Entry("with a misspelt key", "{\"version\": 1, \"known\": [\n{\"senario\": \"a\"}]}", `:2: unknown key "senario"`),
		Entry("with no scenario", "{\"version\": 1, \"known\": [\n{}]}", ":2: entry 1 names no scenario"),
		Entry("that accepts a fault", "{\"version\": 1, \"known\": [\n{\"scenario\": \"a\", \"status\": \"errored\"}]}", `:2: the status of "a"`),
	)

	It("refuses a missing file, and one past the limit", func() {
		path := fileWith("")
		Expect(Read(path + ".missing")).Error().To(MatchError(os.ErrNotExist))
		Expect(os.Truncate(path, maxFileBytes+1)).To(Succeed())
		Expect(Read(path)).Error().To(MatchError(ContainSubstring("limit of 512 MiB")))
		Expect(Read(fileWith(`{"results": [` + strings.Repeat("{},", maxBraces)))).Error().To(MatchError(ContainSubstring("limit of 3000000 JSON objects")))
	})
})

func FuzzRead(f *testing.F) {
	var report strings.Builder
	if err := Write(&report, JSON, runOf(richResult(), resultOf("a", Passed, by("other")))); err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{
		report.String(), "\xff\xfe{\x00}", "\xef\xbb\xbf{", `{"version":1,"results":null}`, `{"version":1,"results":[],"RESULTS":[{}]}`,
		`{"version":1,"results":[],"shard":{"index":1,"count":9}}`, `{"version":1,"known":[{"scenario":"a","status":"failed","checks":[{"step":1}]}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		source, err := newDocument("file", content)
		if err != nil {
			return
		}
		baseline, baselineErr := parseBaseline(source)
		run, runErr := parseRun(source)
		for _, err := range []error{baselineErr, runErr} {
			if located, typed := errors.AsType[*fileError](err); err != nil && (!typed || located.Line < 1) {
				t.Fatalf("no line in %v", err)
			}
		}
		replayTo(NewTerminal(io.Discard, TerminalOptions{Verbose: true}), run, baseline)
		if runErr != nil {
			return
		}
		_, _ = Merge(run)
		for _, format := range []Format{JSON, JUnit, Markdown, Matrix, HTML} {
			if err := Write(io.Discard, format, run); err != nil {
				t.Fatalf("%s: %v", format, err)
			}
		}
	})
}
