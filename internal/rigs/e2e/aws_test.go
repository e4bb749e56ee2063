package e2e

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/rigs/testenv"
	"github.com/reckon/reckon/internal/rigs/testmoto"
	"github.com/reckon/reckon/internal/rigs/testtofu"
)

// cloud is a user whose AWS is moto, which they reach through a trap. They have no cluster.
type cloud struct {
	*user
	moto *testmoto.Server
	trap *testmoto.Trap
	// stock is what moto held before anything was deployed.
	stock testmoto.Inventory
}

// newCloud gives a new user an empty moto.
func newCloud(t *testing.T, moto *testmoto.Server) *cloud {
	t.Helper()
	testenv.Mirror(t)
	c := &cloud{user: newUser(t), moto: moto, trap: moto.NewTrap()}
	t.Cleanup(c.trap.Close)
	c.env = append(c.env, c.trap.Env()...)
	c.setenv("RECKON_STACK", "shop")
	c.check(moto.Reset(t.Context()))
	c.stock = c.inventory()
	return c
}

// inventory lists what moto holds beyond its stock.
func (c *cloud) inventory() testmoto.Inventory {
	c.t.Helper()
	found, err := c.moto.Inventory(c.t.Context(), c.stock)
	c.check(err)
	return found
}

func (c *cloud) holds(want map[string]int) {
	c.t.Helper()
	if found := c.inventory(); !maps.Equal(found.Counts(), want) {
		c.t.Fatalf("the cloud holds %v, want %v", found, want)
	}
}

func (c *cloud) byHand(service, action string) string {
	c.t.Helper()
	answer, err := c.moto.Call(c.t.Context(), service, action)
	c.check(err)
	return answer
}

// awsExample returns the arguments of a command on examples/aws.
func awsExample(command string, more ...string) []string {
	chart := filepath.Join(repoRoot, "examples", "aws")
	return slices.Concat([]string{command, "--chart", chart, "--set", "provider.s3_use_path_style=true"}, more)
}

// awsExampleCounts is what examples/aws makes. A VPC brings a route table, an association
// and a security group of its own.
var awsExampleCounts = map[string]int{
	"vpc": 1, "subnet": 2, "gateway": 1, "route table": 2, "association": 3, "route": 1, "security group": 2,
	"bucket": 1, "role": 1, "policy": 1, "topic": 1, "table": 1, "log group": 1, "parameter": 1,
}

// shows checks that a command printed each pattern, or with a leading "!" did not.
func (u *user) shows(r result, patterns ...string) {
	u.t.Helper()
	for _, pattern := range patterns {
		pattern, unwanted := strings.CutPrefix(pattern, "!")
		if regexp.MustCompile(pattern).MatchString(r.output()) == unwanted {
			u.t.Fatalf("a match for %q is wanted: %t, in %s", pattern, !unwanted, r)
		}
	}
}

func TestTheAWSExampleGoesThroughItsWholeLife(t *testing.T) {
	t.Parallel()
	c := newCloud(t, testmoto.Start(t))
	c.shows(c.ok(awsExample("plan")...), `create shop/vpc \(aws_vpc\)`, `added by the provider(\s+\+ .*)*\s+\+ tags_all:`, `cidr_block: 10.0.1.0/24`, "!reckon-stamp")
	c.shows(c.ok(awsExample("apply", "-y")...), "20 created")
	c.holds(awsExampleCounts)
	c.ok(awsExample("plan", "--exit-code")...)
	c.ok("refresh", "--dry-run", "--exit-code")

	// One rule joins a set by hand. Nothing is said of its neighbours.
	group := regexp.MustCompile(`sg-\w+`).FindString(c.byHand("ec2", "Action=DescribeSecurityGroups&Filter.1.Name=group-name&Filter.1.Value.1=shop-web"))
	c.byHand("ec2", "Action=AuthorizeSecurityGroupIngress&GroupId="+group+
		"&IpPermissions.1.IpProtocol=tcp&IpPermissions.1.FromPort=3389&IpPermissions.1.ToPort=3389&IpPermissions.1.IpRanges.1.CidrIp=0.0.0.0/0")
	c.shows(c.ok("refresh", "-y"), `\+\s+from_port: 3389`, "1 drifted", "!port: 443", "!port: 80", "!→")
	c.shows(c.ok("blame", "shop/web"), "3389")

	update := awsExample("apply", "--set", "ports={22,80,443}", "--set", "bucketActions={s3:GetObject,s3:ListBucket,s3:PutObject}")
	c.shows(c.ok(append(update, "--dry-run")...), `- ingress\[\d\]:  # drift`, `-\s+from_port: 3389`, `\+\s+from_port: 22`, "!port: 443", "!port: 80",
		`policy: \(JSON\)`, `\+\s+"s3:ListBucket",`, "!reckon-stamp")
	c.shows(c.ok(append(update, "-y")...), "2 updated")
	c.shows(c.ok("diff", "1", "3"), `from_port: 22`, "!port: 443", "!port: 80")
	c.shows(c.ok("blame", "shop/web"), `(?m)^ *3 .*from_port.* 22\b|from_port.* 22 +3 `, `(?m)^ *1 .*from_port.* 443\b|from_port.* 443 +1 `)
	rules := c.byHand("ec2", "Action=DescribeSecurityGroups&GroupId.1="+group)
	if strings.Contains(rules, "3389") || !strings.Contains(rules, "<fromPort>22<") || !strings.Contains(rules, "reckon-stamp") {
		t.Errorf("the group is %s", rules)
	}

	c.ok("destroy", "-y")
	c.holds(nil)
}

func TestSoakOfAStateFromTofuPlansEmpty(t *testing.T) {
	if !testenv.Soak() {
		t.Skip("tofu takes many seconds over the AWS provider; RECKON_SOAK=1 runs this")
	}
	c := newCloud(t, testmoto.Start(t))
	tofu := testtofu.Start(t, c.moto.Env(), testtofu.AWS+`
resource "aws_route_table" "inline" {
  vpc_id = aws_vpc.vpc.id
  route {
    cidr_block = "0.0.0.0/0"
    gateway_id = aws_internet_gateway.gateway.id
  }
}`)
	tofu.Run(t, "apply", "-auto-approve")
	tofu.Run(t, "plan", "-detailed-exitcode")
	before := c.inventory().Counts()

	imported := c.ok("import", "-y", "--from-tfstate", tofu.StateFile(), "--setting", "aws.s3_use_path_style=true",
		"--setting", "aws.endpoints.ec2="+c.moto.URL, "--setting", "aws.access_key="+testmoto.AccessKey, "--setting", "aws.secret_key="+testmoto.SecretKey)
	c.shows(result{stdout: imported.stdout}, `providers:\n  aws:\n    source: hashicorp/aws\n`, `endpoints:\n +ec2: http`,
		`vpc_id: \$\{reckon:aws_vpc.vpc.id\}`, `\$\{reckon:aws_s3_bucket.bucket.arn\}/\*`, `route:\n +- cidr_block: 0.0.0.0/0`,
		"!tags_all", "!providerMeta", "!"+testmoto.SecretKey)
	c.write("spec.yaml", imported.stdout)
	c.shows(c.exits(1, "plan", "-f", "spec.yaml"), "2 problems", "SECRET_AWS_SECRET_KEY is not set")
	c.setenv("SECRET_AWS_ACCESS_KEY", testmoto.AccessKey)
	c.setenv("SECRET_AWS_SECRET_KEY", testmoto.SecretKey)
	c.shows(c.ok("apply", "-f", "spec.yaml", "-y"), "no changes", "21 unchanged")
	c.holds(before)
	c.ok("destroy", "-y")
	c.holds(nil)
}
