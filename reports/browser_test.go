package reports

import (
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// A browser is headless Chromium, driven over a pair of pipes, with no socket.
type browser struct {
	commands io.Writer
	replies  *os.File
	decoder  *json.Decoder
	lastID   int
	session  string
	// complaints are the page's exceptions and the browser's errors about it.
	complaints []string
	// loaded names the navigations whose page has loaded.
	loaded []any
}

// unterminated turns the NUL after each message into space, for a JSON decoder.
type unterminated struct{ io.Reader }

func (u unterminated) Read(buffer []byte) (int, error) {
	n, err := u.Reader.Read(buffer)
	for i := range n {
		if buffer[i] == 0 {
			buffer[i] = ' '
		}
	}
	return n, err
}

func findChromium() string {
	if runtime.GOOS == "windows" {
		Skip("Chromium cannot be handed pipes on Windows")
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("APPLYSIM_REQUIRE_BROWSER") == "1" {
		Fail("APPLYSIM_REQUIRE_BROWSER=1, but there is no Chromium on PATH")
	}
	Skip("no chromium, chromium-browser or google-chrome is on PATH")
	return ""
}

func startBrowser() *browser {
	path := findChromium()
	profile, err := os.MkdirTemp("", "chromium")
	Expect(err).NotTo(HaveOccurred())
	arguments := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", "--user-data-dir=" + profile,
		// A key would otherwise be dropped until the page's first frame is drawn.
		"--allow-pre-commit-input",
	}
	if os.Geteuid() == 0 {
		arguments = append(arguments, "--no-sandbox") // It does not start as root otherwise.
	}
	theirCommands, commands, err := os.Pipe()
	Expect(err).NotTo(HaveOccurred())
	replies, theirReplies, err := os.Pipe()
	Expect(err).NotTo(HaveOccurred())
	process := exec.Command(path, append(arguments, "about:blank")...)
	process.ExtraFiles = []*os.File{theirCommands, theirReplies}
	Expect(process.Start()).To(Succeed())
	_, _ = theirCommands.Close(), theirReplies.Close()
	DeferCleanup(func() {
		// It ends when its pipe does, but its children may write to the profile a little longer.
		_, _ = commands.Close(), replies.Close()
		stuck := time.AfterFunc(30*time.Second, func() { _ = process.Process.Kill() })
		_ = process.Wait()
		stuck.Stop()
		Eventually(os.RemoveAll, "30s").WithArguments(profile).Should(Succeed())
	})

	b := &browser{commands: commands, replies: replies, decoder: json.NewDecoder(unterminated{replies})}
	target := b.call("Target.createTarget", map[string]any{"url": "about:blank"})
	b.session = b.call("Target.attachToTarget", map[string]any{"targetId": target["targetId"], "flatten": true})["sessionId"].(string)
	b.call("Runtime.enable", nil)
	b.call("Log.enable", nil)
	b.call("Page.enable", nil)
	b.call("Page.setLifecycleEventsEnabled", map[string]any{"enabled": true})
	b.call("Emulation.setDeviceMetricsOverride", map[string]any{"width": 1440, "height": 900, "deviceScaleFactor": 1, "mobile": false})
	return b
}

func (b *browser) call(method string, parameters map[string]any) map[string]any {
	GinkgoHelper()
	b.lastID++
	command, err := json.Marshal(struct {
		ID      int            `json:"id"`
		Session string         `json:"sessionId,omitempty"`
		Method  string         `json:"method"`
		Params  map[string]any `json:"params,omitempty"`
	}{b.lastID, b.session, method, parameters})
	Expect(err).NotTo(HaveOccurred())
	Expect(b.commands.Write(append(command, 0))).Error().NotTo(HaveOccurred())
	for {
		if reply := b.receive(method); reply.ID == b.lastID {
			Expect(reply.Error).To(BeNil(), method)
			return reply.Result
		}
	}
}

type browserMessage struct {
	ID                    int
	Method                string
	Params, Result, Error map[string]any
}

// receive reads one reply or event.
func (b *browser) receive(awaited string) (message browserMessage) {
	GinkgoHelper()
	Expect(b.replies.SetReadDeadline(time.Now().Add(2 * time.Minute))).To(Succeed())
	Expect(b.decoder.Decode(&message)).To(Succeed(), "waiting for %s", awaited)
	switch {
	case message.Method == "Runtime.exceptionThrown" || message.Method == "Log.entryAdded":
		b.complaints = append(b.complaints, fmt.Sprint(message.Params))
	case message.Method == "Page.lifecycleEvent" && message.Params["name"] == "load":
		b.loaded = append(b.loaded, message.Params["loaderId"])
	}
	return message
}

func (b *browser) evaluate(expression string) any {
	GinkgoHelper()
	reply := b.call("Runtime.evaluate", map[string]any{"expression": expression, "returnByValue": true})
	Expect(reply).NotTo(HaveKey("exceptionDetails"))
	return reply["result"].(map[string]any)["value"]
}

func (b *browser) open(path, fragment string) {
	GinkgoHelper()
	address := (&url.URL{Scheme: "file", Path: path, Fragment: fragment}).String()
	navigation := b.call("Page.navigate", map[string]any{"url": address})["loaderId"]
	// An expression can fail, and not merely be false, while one page gives way to the next.
	for !slices.Contains(b.loaded, navigation) {
		b.receive("the page to load")
	}
	Expect(b.evaluate(`document.readyState + " " + location.href`)).To(Equal("complete " + address))
}

func (b *browser) eventually(expression string) AsyncAssertion {
	return Eventually(func() any { return b.evaluate(expression) }, "1m", "20ms")
}
