// Package script guesses from the text of a deploy script how it is to be run. The guesses only fill a file that its author reviews.
package script

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Traits are what a script seems to take and to do.
type Traits struct {
	Interpreter, Strategy, FieldManager string
	Waits, RollsBack, LooksBesideItself bool
	// Arguments and Env may hold the placeholders of a subject file.
	Arguments []string
	Env       map[string]string
	// These are set where the script has them written in.
	Manifest, Namespace, Context string
	Labels                       map[string]string
	Bookkeeping                  []string
	// Deployments has at least one name.
	Deployments []string
}

// word is one word of a command line, with its quotes.
const word = `((?:\$\([^)\n]*\)|"(?:\$\([^)\n]*\)|[^"\n])*"|'[^'\n]*'|[^\s"';|&)])+)`

var (
	comment     = regexp.MustCompile(`(?m)(^|\s)#.*$`)
	interpreter = regexp.MustCompile(`^#!\s*(?:\S*/env\s+(?:-S\s+)?)?(\S+)`)
	waits       = regexp.MustCompile(`rollout\s+status|\s(--)?wait\s+-|--wait\b|--atomic|--rollback-on-failure|\bsleep\s`)
	rollsBack   = regexp.MustCompile(`(?i)rollout\s+undo|roll[-_]?back|--atomic`)
	ownFolder   = regexp.MustCompile(`dirname|BASH_SOURCE|\$\{0%`)
	goesHome    = regexp.MustCompile(`\bcd\s.*dirname[^)\n]*\)"?(\s|$)`)
	usesHelm    = regexp.MustCompile(`\bhelm\s`)
	manifestArg = regexp.MustCompile(`\bapply\b[^\n|;]*?\s(?:-f|--filename)[ =]+` + word)
	namespace   = regexp.MustCompile(`(?:kubectl|helm|\bapply|\brollout)\b[^\n|;&]*?\s(?:-n|--namespace)[ =]+` + word)
	context     = regexp.MustCompile(`(?:--context|--kube-context|use-context)[ =]+` + word)
	selector    = regexp.MustCompile(`\b(?:apply|get|wait|status)\b[^\n|;]*?\s(?:-l|--selector)[ =]+` + word)
	deployment  = regexp.MustCompile(`\b(?:status|undo|get|wait)\b[^\n|;]*?\s"?deploy(?:ments?)?(?:\.apps)?[/ ]"?([-\w${}]+)`)
	record      = regexp.MustCompile(`\bcreate\s+(configmap|cm|secret\s+generic)\s+` + word)
	ensuresNS   = regexp.MustCompile(`\bcreate\s+(?:namespace|ns)\s[^\n|]*\|[^\n|]*\bapply\b`)
	variable    = regexp.MustCompile(`^\$\{?(\w+)(?::?[-?=][^}]*)?\}?$`)
	besideIt    = regexp.MustCompile(`^(?:\$\(dirname [^)]*\)|\$\{?\w+\}?)/([^$]+)$`)
	manifestExt = regexp.MustCompile(`\.(ya?ml|json)$`)
)

type reader struct {
	Traits
	text string
}

// Read takes the script's path from the folder that it is run in.
func Read(text, file string) Traits {
	r := reader{Traits: Traits{Interpreter: "sh", Strategy: "client-side", FieldManager: "kubectl-client-side-apply", Env: map[string]string{}}}
	if found := interpreter.FindStringSubmatch(text); found != nil {
		r.Interpreter = path.Base(found[1])
	}
	r.text = strings.NewReplacer("\\\r\n", " ", "\\\n", " ", "\r", "").Replace(comment.ReplaceAllString(text, ""))
	r.Waits, r.RollsBack = waits.MatchString(r.text), rollsBack.MatchString(r.text)
	for line := range strings.Lines(r.text) {
		if found := manifestArg.FindStringSubmatch(line); found != nil && found[1] != "-" {
			if strings.Contains(line, "--server-side") {
				r.Strategy, r.FieldManager = "server-side", "kubectl"
			}
			r.readManifest(found[1], path.Dir(file))
			break
		}
	}
	if name := r.first(namespace, "{namespace}"); name != "default" && isName(name) {
		r.Namespace = name
	}
	if r.Context = r.first(context, "test"); strings.Contains(r.Context, "$") {
		r.Context = ""
	}
	r.readObjects()
	if len(r.Arguments) == 0 && r.Manifest == "" && !slices.Contains(slices.Collect(maps.Values(r.Env)), "{manifest}") {
		r.Arguments = []string{"{manifest}"}
	}
	return r.Traits
}

func isName(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

func (r *reader) readManifest(given, folder string) {
	name := r.resolve(given, "{manifest}")
	if found := besideIt.FindStringSubmatch(name); found != nil && ownFolder.MatchString(r.text) {
		name = path.Join(folder, found[1])
	} else if goesHome.MatchString(r.text) {
		name = path.Join(folder, name)
	}
	if strings.ContainsAny(name, "${*") || !filepath.IsLocal(name) {
		return
	}
	if r.Manifest, r.LooksBesideItself = path.Clean(name), ownFolder.MatchString(r.text); !manifestExt.MatchString(name) {
		r.Manifest = path.Join(name, "manifest.yaml")
	}
}

func (r *reader) readObjects() {
	for _, found := range deployment.FindAllStringSubmatch(r.text, -1) {
		if name := r.lookUp(found[1]); isName(name) && !slices.Contains(r.Deployments, name) {
			r.Deployments = append(r.Deployments, name)
		}
	}
	if len(r.Deployments) == 0 {
		r.Deployments = []string{"web"}
	}
	if found := selector.FindStringSubmatch(r.text); found != nil {
		if set, err := labels.ConvertSelectorToLabelsMap(r.lookUp(found[1])); err == nil {
			r.Labels = set
		}
	}
	for _, found := range record.FindAllStringSubmatch(r.text, -1) {
		kind := "ConfigMap/"
		if strings.HasPrefix(found[1], "secret") {
			kind = "Secret/"
		}
		if name := r.lookUp(found[2]); isName(name) && !slices.Contains(r.Bookkeeping, kind+name) {
			r.Bookkeeping = append(r.Bookkeeping, kind+name)
		}
	}
	if ensuresNS.MatchString(r.text) {
		r.Bookkeeping = append(r.Bookkeeping, "Namespace/* .metadata.annotations.kubectl.kubernetes.io/last-applied-configuration")
	}
	if usesHelm.MatchString(r.text) {
		r.FieldManager, r.Bookkeeping = "helm", append(r.Bookkeeping, "Secret/sh.helm.release.*")
	}
	if strings.Contains(r.text, "rollout restart") {
		r.Bookkeeping = append(r.Bookkeeping, ".spec.template.metadata.annotations.kubectl.kubernetes.io/restartedAt")
	}
}

func (r *reader) first(pattern *regexp.Regexp, input string) string {
	if found := pattern.FindStringSubmatch(r.text); found != nil {
		return r.resolve(found[1], input)
	}
	return ""
}

// lookUp follows a variable to the word that is first assigned to it.
func (r *reader) lookUp(given string) string {
	var seen []string
	for {
		given = strings.NewReplacer(`"`, "", "'", "").Replace(given)
		found := variable.FindStringSubmatch(given)
		if found == nil || slices.Contains(seen, found[1]) {
			return given
		}
		assigned := regexp.MustCompile(`(?m)(?:^|[\s;])` + found[1] + `=` + word).FindStringSubmatch(r.text)
		if assigned == nil {
			return given
		}
		given, seen = assigned[1], append(seen, found[1])
	}
}

// resolve gives a word's value. Where that is an argument or comes from the environment, the script is given the input.
func (r *reader) resolve(given, input string) string {
	given = r.lookUp(given)
	found := variable.FindStringSubmatch(given)
	if found == nil {
		return given
	}
	if position, err := strconv.Atoi(found[1]); err != nil {
		r.Env[found[1]] = cmp.Or(r.Env[found[1]], input)
	} else if position >= 1 && position <= 9 {
		for len(r.Arguments) < position {
			r.Arguments = append(r.Arguments, "CHANGE-ME")
		}
		// A function's own arguments may stand for something else.
		if r.Arguments[position-1] == "CHANGE-ME" {
			r.Arguments[position-1] = input
		}
	}
	return input
}
