package local

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// isolate takes cmd out of reach of Ctrl-C. Windows passes on no further files.
func isolate(cmd *exec.Cmd, _ []*os.File) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func endGroup(leader int, kill bool) error {
	if birth(leader) == "" {
		return os.ErrProcessDone
	}
	args := []string{"/T", "/PID", strconv.Itoa(leader)}
	if kill {
		args = append(args, "/F")
	}
	return exec.Command("taskkill", args...).Run()
}

func tryLock(*os.File) bool { return true }

// birth tells a running process from any other that had its id. It is empty for
// one that has ended.
func birth(pid int) string {
	const stillActive = 259
	process, err := syscall.OpenProcess(syscall.PROCESS_QUERY_INFORMATION, false, uint32(pid))
	if err != nil {
		return ""
	}
	defer syscall.CloseHandle(process)
	var code uint32
	var created, exited, kernel, user syscall.Filetime
	if syscall.GetExitCodeProcess(process, &code) != nil || code != stillActive ||
		syscall.GetProcessTimes(process, &created, &exited, &kernel, &user) != nil {
		return ""
	}
	return strconv.FormatInt(created.Nanoseconds(), 10)
}
