package plugin

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// tether ties a provider's life to this process, with a job that the system ends
// when its last handle closes.
type tether struct{ job windows.Handle }

func tie(cmd *exec.Cmd, _ string) (*tether, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("make a job for the provider: %w", err)
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		_ = windows.CloseHandle(job)
		return nil, fmt.Errorf("make a job for the provider: %w", err)
	}
	return &tether{job: job}, nil
}

func (t *tether) hold(p *os.Process) error {
	handle, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(p.Pid))
	if err != nil {
		return fmt.Errorf("open the provider's process: %w", err)
	}
	defer windows.CloseHandle(handle)
	return windows.AssignProcessToJobObject(t.job, handle)
}

func (t *tether) cut(reap func()) {
	reap()
	_ = windows.CloseHandle(t.job)
}

// AwaitLeftovers returns at once: a provider's job ends with the run that made it.
func AwaitLeftovers(context.Context, string) error { return nil }
