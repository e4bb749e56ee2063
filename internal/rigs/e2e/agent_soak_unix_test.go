//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reckon/reckon/internal/rigs/testcluster"
	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/internal/rigs/testnats"
)

// rolloutOf returns a hook, two commands and a ConfigMap, which must each be made once.
func rolloutOf(stack string) string {
	command := func(step string, needs ...string) string {
		name := stack + "-" + step
		return logged(name, "sleep 0.3", "check: [test, -e, "+name+"]", needs...)
	}
	return localSpec(command("migrate"), command("warm", stack+"-migrate")) + fmt.Sprintf(`---
apiVersion: v1
kind: ConfigMap
metadata: {name: %[1]s}
---
apiVersion: v1
kind: ConfigMap
metadata:
  generateName: %[1]s-hook-
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
`, stack)
}

func TestSoakOfAgentsWhileEverythingIsKilled(t *testing.T) {
	if !testenv.Soak() {
		t.Skip("this takes minutes; RECKON_SOAK=1 runs it")
	}
	const stacks = 200
	servers := testnats.StartCluster(t)
	c := newCrew(t).withState(servers.URL)
	c.withCluster()
	c.ok("policy", "require-signature", "-s", "first", "--signers", c.keys.signers, "--state-replicas", "3")
	agents := []*process{c.startAgent(), c.startAgent(), c.startAgent()}

	var runnersKilled atomic.Int64
	deployed := make(chan error, 1)
	go func() {
		var runners errgroup.Group
		runners.SetLimit(4)
		for i := range stacks {
			runners.Go(func() error {
				return c.deployOrDie(fmt.Sprint("shop-", i), rand.New(rand.NewPCG(*soakSeed, uint64(i))), &runnersKilled)
			})
		}
		deployed <- runners.Wait()
	}()

	// An agent is killed every few seconds, and every second time a server too.
	random := rand.New(rand.NewPCG(*soakSeed, stacks))
	var agentsKilled, serversKilled int
	for len(deployed) == 0 {
		time.Sleep(time.Duration(3000+random.IntN(5000)) * time.Millisecond)
		i := random.IntN(len(agents))
		agents[i].kill()
		agents[i] = c.startAgent()
		agentsKilled++
		if agentsKilled%2 == 0 {
			server := servers.Nodes[random.IntN(len(servers.Nodes))]
			server.Kill()
			time.Sleep(3 * time.Second)
			server.Restart()
			serversKilled++
		}
	}
	c.check(<-deployed)

	var byAgents int
	for i := range stacks {
		stack := fmt.Sprint("shop-", i)
		var status result
		if !within(t.Context(), time.Second, func() bool {
			status = c.run("status", "-s", stack)
			return strings.Contains(status.stdout, "healthy")
		}) {
			t.Fatalf("it was not finished: %s\n%s", status, c.run("log", "-s", stack))
		}
		c.ran(stack+"-migrate", 1)
		c.ran(stack+"-warm", 1)
		verified := c.ok("verify", "-s", stack, "--signers", c.keys.signers)
		byAgents += strings.Count(verified.stdout, "agent@example.com")
	}
	c.holdsOneOfEachConfigMap(stacks)
	t.Logf("agents finished %d of %d stacks, while %d runners, %d agents and %d servers were killed",
		byAgents, stacks, runnersKilled.Load(), agentsKilled, serversKilled)
}

// deployOrDie detaches a rollout, or begins it and may be killed. It tries again only until the
// rollout is journaled.
func (c *crew) deployOrDie(stack string, random *rand.Rand, killed *atomic.Int64) error {
	args := []string{"apply", "-s", stack, "-f", c.write(stack+".yaml", rolloutOf(stack)), "-y", "--lock-timeout", "1m"}
	detaches := random.IntN(3) == 0
	if detaches {
		args = append(args, "--detach")
	}
	var last result
	for range 10 {
		runner := c.start(args...)
		within(c.t.Context(), 10*time.Millisecond, func() bool { return runner.ended() || strings.Contains(runner.sofar().output(), "Run 1:") })
		if !detaches {
			time.Sleep(time.Duration(random.IntN(900)) * time.Millisecond)
			runner.kill()
		}
		last = runner.wait()
		if last.code == -1 {
			killed.Add(1)
		}
		if last.code == 0 || strings.Contains(last.output(), "Run 1:") {
			return nil
		}
	}
	return fmt.Errorf("no run was begun by %s", last)
}

func (c *crew) holdsOneOfEachConfigMap(stacks int) {
	found, err := testcluster.Shared(c.t).Client.CoreV1().ConfigMaps(c.namespace).List(c.t.Context(), metav1.ListOptions{})
	c.check(err)
	counts := map[string]int{}
	for _, item := range found.Items {
		stack, _, isHook := strings.Cut(item.Name, "-hook-")
		counts[fmt.Sprint(stack, isHook)]++
	}
	for i := range stacks {
		stack := fmt.Sprint("shop-", i)
		if objects, hooks := counts[fmt.Sprint(stack, false)], counts[fmt.Sprint(stack, true)]; objects != 1 || hooks != 1 {
			c.t.Errorf("%s has %d ConfigMaps, and its hook ran %d times", stack, objects, hooks)
		}
	}
}
