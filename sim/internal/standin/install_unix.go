//go:build unix

package standin

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/sys/unix"

	"github.com/applysim/applysim/sim/internal/process"
)

var (
	//go:embed standin.sh
	standInScript string
	//go:embed seconds.bash
	secondsScript string
)

// A dispatcher answers the stand-ins of one command, through files in a folder.
type dispatcher struct {
	clock    *Clock
	folder   string
	programs map[string]string
	callers  []*caller
}

// Install makes, in a new folder, the stand-ins for a command that runs under a context with a Clock. find gives the path of a real program.
func Install(ctx context.Context, folder string, args []string, find func(name string) (string, error)) (Set, error) {
	clock, attached := ctx.Value(clockKey{}).(*Clock)
	if !attached {
		return Set{}, nil
	}
	d := &dispatcher{clock: clock, folder: folder, programs: programsFor(args, find)}
	if len(d.programs) == 0 {
		return Set{}, nil
	}
	if err := d.writeScripts(); err != nil {
		return Set{}, fmt.Errorf("making the stand-ins for sleep, timeout, kubectl and helm: %w", err)
	}
	// With both ends open, the pipe outlasts each caller.
	calls, err := os.OpenFile(d.path("calls"), os.O_RDWR, 0)
	if err != nil {
		return Set{}, err
	}
	served := make(chan struct{})
	go func() {
		defer close(served)
		for lines := bufio.NewScanner(calls); lines.Scan() && lines.Text() != "end"; {
			if pid, err := strconv.Atoi(lines.Text()); err == nil && pid > 1 {
				clock.answering.Store(true)
				d.answer(pid)
				clock.answering.Store(false)
			}
		}
	}()
	return Set{Path: d.path("bin"), Env: []string{"BASH_ENV=" + d.path("seconds.bash")}, close: func() {
		_, _ = calls.WriteString("\nend\n") // Not every system wakes a reader of a pipe that is closed.
		<-served
		calls.Close()
		clock.Look()
		for _, each := range d.callers {
			// A run of timeout has left the command's process group.
			if !each.gone.Swap(true) && each.program == timeout && each.isAlive() {
				_ = syscall.Kill(-each.pid, syscall.SIGKILL)
			}
		}
	}}, nil
}

func (d *dispatcher) path(name string) string { return filepath.Join(d.folder, name) }

func (d *dispatcher) writeScripts() error {
	setFolder := "applysim_folder=" + shellescape.Quote(d.folder) + "\n"
	err := errors.Join(
		os.MkdirAll(d.path("bin"), 0o700), unix.Mkfifo(d.path("calls"), 0o600),
		os.WriteFile(d.path("seconds.bash"), []byte(setFolder+secondsScript), 0o600),
	)
	for name := range d.programs {
		err = errors.Join(err, process.WriteProgram(d.path("bin/"+name), []byte("#!/bin/sh\n"+setFolder+"applysim_name="+name+"\n"+standInScript), 0o700))
	}
	return err
}

// answer tells a stand-in what to do. One whose files cannot be used has been killed, or fails with the shell's own error.
func (d *dispatcher) answer(pid int) {
	from := &caller{pid: pid, files: d.path(strconv.Itoa(pid))}
	sent, _ := os.ReadFile(from.files + ".args")
	words := strings.Split(strings.TrimSuffix(string(sent), "\x00"), "\x00")
	begun, args := &call{program: words[0], running: from}, words[1:]
	program, script := d.programs[begun.program], ""
	switch from.program = begun.program; begun.program {
	case sleep:
		if begun.plan = planSleep(args); begun.after > 0 && begun.after >= d.clock.ShortestSleep {
			script = fmt.Sprintf(`echo %d >"${applysim_slept:-/dev/null}"`, begun.after.Milliseconds())
		} else {
			begun.after = 0
		}
	case timeout:
		begun.plan = planTimeout(args)
	case date:
		if begun.args = args; asksForSeconds(args) {
			script = d.dateScript(program, args)
		}
	default:
		begun.plan = planTool(begun.program, args)
		script = "supervise " + shellescape.QuoteCommand(append([]string{expiries[begun.program], program}, begun.args...))
	}
	if script == "" {
		script = "exec " + shellescape.QuoteCommand(append([]string{program}, begun.args...))
	}
	for _, stale := range []string{".pid", ".expired", ".status"} {
		_ = os.Remove(from.files + stale) // An earlier process had this ID.
	}
	_ = os.WriteFile(from.files+".answer", []byte(script+"\n"), 0o600)
	if begun.after > 0 || toolOf(begun.program) != "" {
		d.callers = append(d.callers, from)
		d.clock.add(begun)
	}
	if begun.program != sleep || begun.after == 0 {
		from.wake()
	}
}

// dateScript prints virtual seconds, which start from the real ones. The real program says how far from now is meant.
func (d *dispatcher) dateScript(program string, args []string) string {
	now := d.clock.wall.Add(d.clock.elapsed()).Unix()
	if !strings.ContainsAny(strings.Join(args, ""), "0123456789") {
		return fmt.Sprint("echo ", now)
	}
	return fmt.Sprintf("meant=$(%s) && echo $((meant - $(%s +%%s) + %d))", shellescape.QuoteCommand(append([]string{program}, args...)), shellescape.Quote(program), now)
}

// expiries are what the tools say when their own time is up.
var expiries = map[string]string{kubectl: "error: timed out waiting for the condition", helm: "Error: context deadline exceeded"}
