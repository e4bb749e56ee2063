package main

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/internal/natsserver"
	"github.com/reckon/reckon/snapshot"
)

// killed is the case of a run whose process dies.
const killed = "killed"

// killedSpec kills its own run, once.
const killedSpec = `resources:
- {id: fatal, type: Local, attributes: {kind: Command, run: [sh, -c, "touch ran; kill -9 $PPID"], check: [test, -e, ran]}}
`

// writeSignKey makes a key, and a list of signers that has it.
func (b *bench) writeSignKey() (key, signers string, err error) {
	public, private, errKey := ed25519.GenerateKey(nil)
	block, errBlock := ssh.MarshalPrivateKey(private, "")
	listed, errListed := ssh.NewPublicKey(public)
	if err := errors.Join(errKey, errBlock, errListed); err != nil {
		return "", "", err
	}
	folder := &site{dir: b.dir}
	err = errors.Join(folder.write("key", pem.EncodeToMemory(block)), folder.write("signers", append([]byte("bench "), ssh.MarshalAuthorizedKey(listed)...)))
	return filepath.Join(b.dir, "key"), filepath.Join(b.dir, "signers"), err
}

func (b *bench) signingSuite() (suite, error) {
	key, _, err := b.writeSignKey()
	return suite{
		title:      fmt.Sprintf("%d ConfigMaps of 1 KiB, signed or not", b.objects),
		contenders: []contender{configMaps(b.reckonWith(), "", b.objects), configMaps(b.reckonWith("--sign-key", key), "--sign-key", b.objects)},
	}, err
}

// joinAgent gives a site a state in NATS and a key. startAgent starts an agent on that state.
func (b *bench) joinAgent(at *site) (url string, startAgent func() error, err error) {
	key, signers, err := b.writeSignKey()
	if err != nil {
		return "", nil, err
	}
	server, err := natsserver.Start(natsserver.Options{Dir: filepath.Join(at.dir, "nats")})
	if err != nil {
		return "", nil, err
	}
	at.cleanups = append(at.cleanups, server.Close)
	at.env = append(at.env, "RECKON_STATE="+server.URL(), "RECKON_SIGN_KEY="+key)
	return server.URL(), func() error {
		ctx, stop := context.WithCancel(context.Background())
		agent := exec.CommandContext(ctx, b.reckon, "agent", "--stacks", "shop/*", "--signers", signers)
		agent.Dir = at.dir
		agent.Env = at.env
		at.cleanups = append(at.cleanups, func() {
			stop()
			_ = agent.Wait() // It was killed.
		})
		return agent.Start()
	}, nil
}

// agentsSuite notes how long after a run's last entry an agent begins the run that resumes it.
func (b *bench) agentsSuite() (suite, error) {
	notes := new([]string)
	steps := func(at *site) ([]step, error) {
		_, startAgent, err := b.joinAgent(at)
		if err != nil {
			return nil, err
		}
		follow := func(stack string) []string {
			return []string{b.reckon, "apply", "-s", stack, "-f", "value.yaml", "-y", "--detach", "--follow"}
		}
		noteDelay := func(stack string) func(context.Context) error {
			return func(ctx context.Context) error {
				delay, err := b.delayOfResume(ctx, at, stack)
				*notes = append(*notes, fmt.Sprintf("%s was taken up after %s s.", stack, seconds(delay)))
				return err
			}
		}
		detached := step{name: create, commands: [][]string{follow("shop/detached")}, check: noteDelay("shop/detached")}
		detached.before = func() error {
			if err := startAgent(); err != nil {
				return err
			}
			_, err := at.output(context.Background(), follow("shop/first")...) // The agent is up once this ends.
			return err
		}
		dead := step{name: killed, commands: [][]string{{b.reckon, "watch", "-s", "shop/killed", "--from", "now", "--once"}}, check: noteDelay("shop/killed")}
		dead.before = func() error {
			_, _ = at.output(context.Background(), b.reckon, "apply", "-s", "shop/killed", "-f", "killed.yaml", "-y") // It is killed.
			return nil
		}
		return []step{detached, dead}, errors.Join(at.write("value.yaml", valueSpec(1, 1)), at.write("killed.yaml", []byte(killedSpec)))
	}
	return suite{title: "Until an agent has finished a run, in NATS", cluster: noCluster, contenders: []contender{{tool: "reckon", steps: steps}}, notes: notes}, nil
}

func (b *bench) delayOfResume(ctx context.Context, at *site, stack string) (time.Duration, error) {
	printed, err := at.output(ctx, b.reckon, "history", "-s", stack, "-o", "json")
	if err != nil {
		return 0, err
	}
	var history struct{ Runs []snapshot.Run }
	if err := json.Unmarshal(printed, &history); err != nil {
		return 0, err
	}
	if len(history.Runs) != 2 || history.Runs[0].Resumes != 1 {
		return 0, fmt.Errorf("no agent has resumed %s: %s", stack, printed)
	}
	return history.Runs[0].Started.Sub(history.Runs[1].Ended), nil
}

// idleSuite counts what an agent asks of NATS once it has been through many finished stacks.
func (b *bench) idleSuite() (suite, error) {
	const window = 30 * time.Second
	notes := new([]string)
	steps := func(at *site) ([]step, error) {
		url, startAgent, err := b.joinAgent(at)
		if err != nil {
			return nil, err
		}
		apply := func(stack string, more ...string) []string {
			return append([]string{b.reckon, "apply", "-s", stack, "-f", "value.yaml", "-y"}, more...)
		}
		last := step{name: create, commands: [][]string{apply("shop/last", "--detach", "--follow")}}
		last.before = func() error {
			var runs errgroup.Group
			runs.SetLimit(4)
			for i := range b.objects {
				runs.Go(func() error {
					_, err := at.output(context.Background(), apply(fmt.Sprint("shop/", i))...)
					return err
				})
			}
			return errors.Join(runs.Wait(), startAgent())
		}
		last.check = func(context.Context) error {
			starting, errStarting := countRequests(url, window)
			idle, errIdle := countRequests(url, window)
			*notes = append(*notes, fmt.Sprintf("It made %d requests in the next %s, as it looked at each stack, and %d in as long after that.", starting, window, idle))
			return errors.Join(errStarting, errIdle)
		}
		return []step{last}, at.write("value.yaml", valueSpec(1, 1))
	}
	title := fmt.Sprintf("An agent that starts on %d finished stacks, and a detached one", b.objects)
	return suite{title: title, cluster: noCluster, contenders: []contender{{tool: "reckon", steps: steps}}, notes: notes}, nil
}

// countRequests returns how many requests JetStream gets in a while.
func countRequests(url string, window time.Duration) (int64, error) {
	conn, err := nats.Connect(url)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	var requests atomic.Int64
	if _, err := conn.Subscribe("$JS.API.>", func(*nats.Msg) { requests.Add(1) }); err != nil {
		return 0, err
	}
	time.Sleep(window)
	return requests.Load(), nil
}
