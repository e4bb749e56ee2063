package testcluster

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"github.com/reckon/reckon/internal/rigs/testenv"
)

// process is one program of the control plane.
type process struct {
	name string
	log  string
	cmd  *exec.Cmd
	done chan struct{}
}

func (c *Cluster) run(name string, args ...string) error {
	program, err := testenv.Find(name)
	if err != nil {
		return err
	}
	log, err := os.Create(c.path(name + ".log"))
	if err != nil {
		return err
	}
	defer log.Close()

	p := &process{name: name, log: log.Name(), cmd: exec.Command(program, args...), done: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	p.cmd.Env = []string{"HOME=" + c.dir} // no proxy settings, and nothing of the user's own clusters
	dieWithParent(p.cmd)

	started := make(chan error)
	go func() {
		defer close(p.done)
		// Linux takes the thread that started a child for its parent, so this one must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.cmd.Start()
		started <- err
		if err == nil {
			_ = p.cmd.Wait() // failure reads the exit status
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	c.processes = append(c.processes, p)
	return nil
}

// failure returns the end of the program's log if the program has ended, and nil while it runs.
func (p *process) failure() error {
	select {
	case <-p.done:
		log, _ := os.ReadFile(p.log)
		return fmt.Errorf("%s ended (%s):\n%s", p.name, p.cmd.ProcessState, log[max(0, len(log)-2000):])
	default:
		return nil
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended already
	<-p.done
}
