// Embed deploys a folder of manifests, a chart or a kustomization to the cluster of
// the kubeconfig, with every safety rule of "reckon apply --yes":
//
//	go run ./examples/embed shop examples/shop/manifests
//
// The stack is in reckon's own state, so "reckon history -s shop" reads it.
package main

import (
	"context"
	"log"
	"os"

	"github.com/reckon/reckon/engine"
	"github.com/reckon/reckon/engine/spec/load"
	"github.com/reckon/reckon/engine/workspace"
	"github.com/reckon/reckon/events/display"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: embed STACK FOLDER")
	}
	if err := deploy(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func deploy(ctx context.Context, name, folder string) error {
	ws, err := workspace.Open(workspace.Options{Observe: display.New(os.Stdout, display.Lines).Show})
	if err != nil {
		return err
	}
	defer ws.Close()
	stack, err := ws.Stack(ctx, name, workspace.Access{Write: true, Create: true})
	if err != nil {
		return err
	}
	defer stack.Close()
	plan, err := stack.PlanFiles(ctx, load.Options{Paths: []string{folder}}, engine.Options{})
	if err != nil {
		return err
	}
	_, err = stack.Apply(ctx, plan)
	return err
}
