package standin

import (
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The programs that have a stand-in.
const (
	sleep   = "sleep"
	timeout = "timeout"
	date    = "date"
	kubectl = "kubectl"
	helm    = "helm"
)

// never is a timeout that no run lasts for in real time.
const never = 8760 * time.Hour

// A plan is what a command line means for the clock.
type plan struct {
	// title names the command without any of its values, which may be secret.
	title string
	// args are for the real program, which must keep no time of its own.
	args []string
	// after is how long it sleeps or may take, or 0.
	after time.Duration
	// decides says that a failure of it is a failure of the deploy, as that of a mere look is not.
	decides bool
}

var toolName = regexp.MustCompile(`^(kubectl|helm)[-.v\d]*$`)

// toolOf is kubectl or helm for a program such as /usr/bin/helm3, and otherwise empty.
func toolOf(program string) string {
	if found := toolName.FindStringSubmatch(filepath.Base(program)); found != nil {
		return found[1]
	}
	return ""
}

var units = map[string]float64{"s": 1, "m": 60, "h": 3600, "d": 86400}

// parseInterval reads a time as sleep and timeout do.
func parseInterval(text string) (time.Duration, bool) {
	unit := 1.0
	if last := max(len(text)-1, 0); units[text[last:]] != 0 {
		text, unit = text[:last], units[text[last:]]
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || number < 0 || number*unit > never.Seconds() {
		return 0, false
	}
	return time.Duration(number * unit * float64(time.Second)), true
}

// planSleep leaves what it cannot read to the real program, which has the error messages for it.
func planSleep(args []string) plan {
	p := plan{title: sleep, args: args}
	for _, arg := range args {
		part, ok := parseInterval(arg)
		if !ok && arg != "--" {
			return plan{title: sleep, args: args}
		}
		p.after += part
	}
	return p
}

func planTimeout(args []string) plan {
	p := plan{title: timeout, args: slices.Clone(args)}
	for i := 0; i < len(args); i++ {
		if slices.Contains([]string{"-k", "-s", "--kill-after", "--signal"}, args[i]) {
			i++
		} else if !strings.HasPrefix(args[i], "-") {
			if p.after, _ = parseInterval(args[i]); p.after > 0 {
				p.title, p.args[i] = timeout+" "+args[i], strconv.Itoa(int(never.Seconds()))
			}
			break
		}
	}
	return p
}

// defaultTimeouts has each command that takes --timeout. 0 is none.
var defaultTimeouts = map[string]time.Duration{
	"kubectl wait": 30 * time.Second, "kubectl rollout status": 0, "kubectl apply": 0, "kubectl replace": 0,
	"kubectl delete": 0, "kubectl drain": 0, "kubectl scale": 0,
	"helm install": 5 * time.Minute, "helm upgrade": 5 * time.Minute, "helm rollback": 5 * time.Minute, "helm test": 5 * time.Minute,
	"helm uninstall": 5 * time.Minute, "helm delete": 5 * time.Minute,
}

// switches are the flags that can come before a subcommand and take no value.
var switches = []string{
	"--debug", "--disable-compression", "--insecure-skip-tls-verify", "--kube-insecure-skip-tls-verify", "--match-server-version", "--warnings-as-errors",
}

func planTool(tool string, args []string) plan {
	p, flags := plan{title: tool, args: args}, args
	if end := slices.Index(args, "--"); end >= 0 {
		flags = args[:end]
	}
	for i := 0; i < len(flags) && (p.title == tool || p.title == "kubectl rollout"); i++ {
		switch word := flags[i]; {
		case !strings.HasPrefix(word, "-"):
			p.title += " " + word
		case !strings.Contains(word, "=") && (len(word) == 2 || strings.HasPrefix(word, "--")) && !slices.Contains(switches, word):
			i++
		}
	}
	if p.after, p.decides = defaultTimeouts[p.title]; !p.decides {
		return p
	}
	if p.title == "kubectl replace" && slices.Contains(flags, "--force") {
		p.after = 5 * time.Minute
	}
	for i, word := range flags {
		value, given := strings.CutPrefix(word, "--timeout=")
		if word == "--timeout" && i+1 < len(flags) {
			value, given = flags[i+1], true
		}
		if given {
			// The tool itself refuses what is no duration, and knows what it means by none.
			p.after, _ = time.ParseDuration(value)
		}
	}
	if p.after = max(p.after, 0); p.after > 0 {
		// The last of a flag counts.
		p.args = slices.Insert(slices.Clone(args), len(flags), "--timeout="+never.String())
	}
	return p
}

// fromNow matches the arguments with which date prints the seconds of now, or of a time counted from now.
var fromNow = regexp.MustCompile(`^(-u |--utc )?((-d ?|--date[ =])(now ?)?[-+]? ?\d+ ?(sec|min|hour)[a-z]* |-v ?[-+]\d+[SMH] )?(-u |--utc )?\+%s$`)

func asksForSeconds(args []string) bool { return fromNow.MatchString(strings.Join(args, " ")) }
