//go:build unix

package e2e

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/internal/rigs/testmoto"
	"github.com/reckon/reckon/internal/rigs/testtofu"
)

// fatalWrite is the write at which a tool is killed, and whether that write reaches the cloud.
type fatalWrite struct {
	write int
	lands bool
}

// fatalWrites are each of the first 24 writes of examples/aws, and six that never land.
func fatalWrites() (points []fatalWrite) {
	for write := 1; write <= 24; write++ {
		points = append(points, fatalWrite{write, true})
		if write%4 == 2 {
			points = append(points, fatalWrite{write, false})
		}
	}
	return points
}

// catch runs reckon until the nth matching request, and returns it waiting for an answer
// that never comes. land lets the request reach the cloud.
func (c *cloud) catch(n int, request *regexp.Regexp, args ...string) (p *process, land func()) {
	c.t.Helper()
	caught := make(chan func(), 1)
	c.trap.Set(n, request, func(land func()) { caught <- land })
	p = c.start(args...)
	select {
	case land = <-caught:
	case <-p.done:
		c.t.Fatalf("request %d was never made by %s", n, p.sofar())
	}
	return p, land
}

// killAfter kills reckon once the first request for an action has landed.
func (c *cloud) killAfter(action string, args ...string) {
	c.t.Helper()
	p, land := c.catch(1, regexp.MustCompile(`\b`+action+`\b`), args...)
	land()
	p.kill()
}

const lostCreates = `
providers:
  aws: {source: hashicorp/aws, version: 6.46.0}
resources:
  - {id: vpc, type: Terraform, attributes: {cidr_block: 10.0.0.0/16}, extensions: {resourceType: aws_vpc}}
  - {id: routes, type: Terraform, attributes: {vpc_id: "${reckon:vpc.id}"}, extensions: {resourceType: aws_route_table}}
  - {id: logs, type: Terraform, attributes: {name: shop, retention_in_days: 7}, dependsOn: [routes], extensions: {resourceType: aws_cloudwatch_log_group}}
`

var lostCreatesCounts = map[string]int{"vpc": 1, "route table": 2, "association": 1, "security group": 1, "log group": 1}

func onlyAWS(resource string) string {
	return "providers:\n  aws: {source: hashicorp/aws, version: 6.46.0}\nresources:\n  - " + resource + "\n"
}

func TestALostCreateIsFound(t *testing.T) {
	t.Parallel()
	moto := testmoto.Start(t)
	apply := []string{"apply", "-f", "spec.yaml", "-y"}
	begin := func(t *testing.T) *cloud {
		c := newCloud(t, moto)
		c.write("spec.yaml", lostCreates)
		return c
	}

	t.Run("by its tag and by its identity", func(t *testing.T) {
		c := begin(t)
		c.killAfter("CreateVpc", apply...)
		c.byHand("ec2", "Action=CreateVpc&CidrBlock=10.0.0.0/16") // This one is someone else's.
		c.killAfter("CreateLogGroup", apply...)
		c.shows(c.ok(apply...), "logs: its create had taken effect", "retention_in_days: 0 → 7")
		c.ok("destroy", "-y")
		c.holds(map[string]int{"vpc": 1, "route table": 1, "association": 1, "security group": 1})
	})

	t.Run("when it lands late", func(t *testing.T) {
		c := begin(t)
		p, land := c.catch(1, regexp.MustCompile("CreateVpc"), apply...)
		p.kill()
		c.ok(apply...)
		land()
		c.shows(c.ok(apply...), "landed late", "1 deleted")
		c.holds(lostCreatesCounts)
	})

	t.Run("within our own object, or by a question, without tags", func(t *testing.T) {
		c := begin(t)
		c.killAfter("CreateVpc", append(apply, "--stamp-tags=false")...)
		vpc := c.inventory()["vpc"][0]
		c.shows(c.exits(3, apply...), `aws_vpc \{"cidr_block":"10.0.0.0/16"\}, and it could be `+vpc+`\b`)
		c.write("spec.yaml", strings.Replace(lostCreates, "resourceType: aws_vpc", "resourceType: aws_vpc, reckon/declared-id: "+vpc, 1))
		c.killAfter("CreateRouteTable", apply...)
		c.ok(apply...)
		c.holds(lostCreatesCounts)
		if strings.Contains(c.byHand("ec2", "Action=DescribeTags"), "reckon-stamp") {
			t.Error("the stack has forgotten that it takes no tags")
		}
	})

	t.Run("and never in another stack's object of that name", func(t *testing.T) {
		c := begin(t)
		c.write("spec.yaml", onlyAWS(`{id: logs, type: Terraform, attributes: {name: shop}, extensions: {resourceType: aws_cloudwatch_log_group}}`))
		c.write("none.yaml", localSpec(`id: other, attributes: {kind: Value}`))
		for _, stack := range []string{"watching", "pending"} {
			p, _ := c.catch(1, regexp.MustCompile("CreateLogGroup"), append(apply, "-s", stack)...)
			p.kill()
		}
		c.ok("apply", "-s", "watching", "-f", "none.yaml", "-y")
		c.ok(apply...)
		c.ok("destroy", "-s", "watching", "-y")
		c.ok("destroy", "-s", "pending", "-y")
		c.holds(map[string]int{"log group": 1})
	})

	t.Run("and given up when its replacement is taken back", func(t *testing.T) {
		c := begin(t)
		const network = `{id: vpc, type: Terraform, attributes: {cidr_block: %s}, extensions: {resourceType: aws_vpc, reckon/create-first: true}}`
		c.write("spec.yaml", onlyAWS(fmt.Sprintf(network, "10.0.0.0/16")))
		c.ok(apply...)
		original := c.inventory()["vpc"]
		c.write("other.yaml", onlyAWS(fmt.Sprintf(network, "10.1.0.0/16")))
		c.killAfter("CreateVpc", "apply", "-f", "other.yaml", "-y")
		c.ok(apply...)
		if now := c.inventory()["vpc"]; !slices.Equal(now, original) {
			t.Errorf("the cloud holds %v, and it held %v", now, original)
		}
	})

	t.Run("and made anew if its secret was lost with it", func(t *testing.T) {
		c := begin(t)
		const key = `{id: key, type: Terraform, attributes: {user: shop}, extensions: {resourceType: aws_iam_access_key}}`
		c.byHand("iam", "Action=CreateUser&UserName=shop")
		c.write("spec.yaml", onlyAWS(key))
		c.killAfter("CreateAccessKey", apply...)
		keys := func() []string {
			return regexp.MustCompile(`AKIA\w+`).FindAllString(c.byHand("iam", "Action=ListAccessKeys&UserName=shop"), -1)
		}
		lost := keys()
		c.write("spec.yaml", strings.Replace(onlyAWS(key), "aws_iam_access_key", "aws_iam_access_key, reckon/declared-id: "+lost[0], 1))
		c.shows(c.ok(append(apply, "--dry-run")...), "tainted")
	})

	t.Run("from a provider that is stopped", func(t *testing.T) {
		c := begin(t)
		p, _ := c.catch(1, regexp.MustCompile("PutRetentionPolicy"), apply...)
		p.signal(os.Interrupt)
		p.waitFor("calls in flight are finishing")
		p.signal(os.Interrupt)
		p.exits(130)
		if logs, recorded := c.replayed().Current("logs"); !recorded || logs.ID != "shop" {
			t.Errorf("what the provider had made is not recorded: %s", p.sofar())
		}
		c.ok(apply...)
		c.holds(lostCreatesCounts)
	})
}

func TestSoakOfKillsDuringCreatesOnAWS(t *testing.T) {
	if !testenv.Soak() {
		t.Skip("this takes minutes; RECKON_SOAK=1 runs it")
	}
	moto := testmoto.Start(t)
	for _, point := range fatalWrites() {
		t.Run(fmt.Sprint(point), func(t *testing.T) {
			c := newCloud(t, moto)
			p, land := c.catch(point.write, testmoto.AnyWrite, awsExample("apply", "-y")...)
			if point.lands {
				land()
			}
			p.kill()
			t.Logf("%d creates were in flight", len(c.replayed().Pending()))
			c.ok(awsExample("apply", "-y")...)
			c.holds(awsExampleCounts)
			c.ok(awsExample("plan", "--exit-code")...)
			c.ok("destroy", "-y")
			c.holds(nil)
		})
	}
}

// TestSoakOfTheSameKillsOfTofu gives the figures that the manual puts beside reckon's. It
// fails only if tofu no longer needs any help, since the manual would then be wrong.
func TestSoakOfTheSameKillsOfTofu(t *testing.T) {
	if !testenv.Soak() {
		t.Skip("this takes many minutes; RECKON_SOAK=1 runs it")
	}
	c := newCloud(t, testmoto.Start(t))
	tofu := testtofu.Start(t, c.trap.Env(), testtofu.AWS)
	var clean, stuck, leaking, leaked int
	for _, point := range fatalWrites() {
		c.check(c.moto.Reset(t.Context()))
		c.check(os.RemoveAll(tofu.StateFile()))
		c.stock = nil
		c.stock = c.inventory()
		caught := make(chan func(), 1)
		c.trap.Set(point.write, testmoto.AnyWrite, func(land func()) { caught <- land })
		command := tofu.Command(t.Context(), "apply", "-auto-approve")
		command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Its provider dies with it, as on a machine that is lost.
		c.check(command.Start())
		if land := <-caught; point.lands {
			land()
		}
		c.check(syscall.Kill(-command.Process.Pid, syscall.SIGKILL))
		_ = command.Wait() // It was killed.

		failure := tofu.Command(t.Context(), "apply", "-auto-approve").Run()
		counts := c.inventory().Counts()
		extra := 0
		for kind, count := range counts {
			extra += max(count-awsExampleCounts[kind], 0)
		}
		t.Logf("%v: the next apply gave %v, and left %d objects too many", point, failure, extra)
		leaked += extra
		leaking += min(extra, 1)
		if failure != nil {
			stuck++
		} else if maps.Equal(counts, awsExampleCounts) {
			clean++
		}
	}
	t.Logf("of %d kills, %d ended clean, %d failed again, and %d leaked %d objects", len(fatalWrites()), clean, stuck, leaking, leaked)
	if clean == len(fatalWrites()) {
		t.Error("tofu survived every kill")
	}
}
