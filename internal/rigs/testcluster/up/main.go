// Command up starts a throwaway Kubernetes control plane on loopback.
//
//	go run ./internal/rigs/testcluster/up                  print its KUBECONFIG and run until interrupted
//	go run ./internal/rigs/testcluster/up COMMAND [ARG...] run a command against it, and stop
//
// The command finds the cluster in KUBECONFIG, and the pinned programs on PATH.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/internal/rigs/testenv"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "up:", err)
		os.Exit(1)
	}
}

func run(command []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	fmt.Fprintln(os.Stderr, "Starting etcd, kube-apiserver and kube-controller-manager on loopback...")
	cluster, err := testcluster.Start(ctx, testcluster.Options{})
	if err != nil {
		return err
	}
	defer cluster.Stop()

	if len(command) == 0 {
		fmt.Println("export KUBECONFIG=" + cluster.Kubeconfig)
		<-ctx.Done()
		return nil
	}
	if err := os.Setenv("PATH", testenv.BinDir()+string(os.PathListSeparator)+os.Getenv("PATH")); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
