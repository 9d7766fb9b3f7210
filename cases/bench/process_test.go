//go:build unix

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

func buildProgram(b *testing.B) (program string) {
	program = filepath.Join(b.TempDir(), "applysim")
	build := exec.CommandContext(b.Context(), "go", "build", "-ldflags=-s -w", "-o", program, "github.com/applysim/applysim/cmd/applysim")
	build.Stderr = os.Stderr
	must(b, build.Run())
	return program
}

// A process is a side that is one whole run of the program.
type process struct {
	side
	program, folder string
	args            []string
	worstStatus     int
	// peak is the most memory of any run, in the system's own unit.
	peak float64
	// cpu has the processor time of each run.
	cpu side
}

func (p *process) run(b *testing.B) {
	command := exec.CommandContext(b.Context(), p.program, p.args...)
	command.Dir, command.Stderr = p.folder, os.Stderr
	p.time(b, func() error {
		if err := command.Run(); command.ProcessState == nil || !command.ProcessState.Exited() || command.ProcessState.ExitCode() > p.worstStatus {
			return err
		}
		return nil
	})
	p.cpu.name, p.cpu.samples = p.name, append(p.cpu.samples, command.ProcessState.UserTime()+command.ProcessState.SystemTime())
	p.peak = max(p.peak, float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss))
}

// compareBackends runs a command on each backend in turn, three times in memory for each time on envtest.
func compareBackends(b *testing.B, measure string, command process, rounds int, aim float64) {
	memory, oracle := command, command
	memory.name, memory.args = "memory", append(slices.Clone(command.args), "--backend", "memory")
	oracle.name, oracle.args = "envtest", append(slices.Clone(command.args), "--backend", "envtest")
	for range rounds {
		for _, each := range []*process{&memory, &memory, &memory, &oracle} {
			each.run(b)
		}
	}
	compare(b, measure, &memory.side, &oracle.side, aim)
}

// compareGrowth prints what ten times the work costs.
func compareGrowth(b *testing.B, measure string, small, large process, timeAim, memoryAim float64) {
	for _, each := range []*process{&small, &large, &small, &small} {
		each.run(b)
	}
	slower, larger, verdict := float64(large.cpu.median())/float64(small.cpu.median()), large.peak/small.peak, "met"
	if slower > timeAim || larger > memoryAim {
		verdict = "MISSED"
	}
	b.ReportMetric(0, "ns/op")
	b.Logf("%s: %s, %s: %.1f times the CPU and %.2f times the memory (aims %g and %g: %s)",
		measure, &small.cpu, &large.cpu, slower, larger, timeAim, memoryAim, verdict)
}
