package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/natsserver"
	"github.com/reckon/reckon/internal/rigs/testenv"
)

// The cases.
const (
	create    = "create"
	noChange  = "no-change"
	changeOne = "change-one"
	changeAll = "change-all"
	remove    = "delete"
)

// suite is one table of results. Its first contender is the one that the others are compared with.
type suite struct {
	title      string
	contenders []contender
	cluster    clusterUse
	latency    time.Duration
	// notes, if not nil, collects what the passes have to say beside their times.
	notes *[]string
}

type clusterUse int

const (
	sharedCluster clusterUse = iota
	clusterPerPass
	noCluster
)

// contender is one row of each case.
type contender struct {
	// tool is its name for -tools, and variant what tells it from another row of that tool.
	tool, variant string
	// steps writes the input for one pass, and says what to run.
	steps func(*site) ([]step, error)
}

func (c contender) String() string { return strings.TrimSpace(c.tool + " " + c.variant) }

// step is one case of one pass. Only its commands are timed.
type step struct {
	name string
	// blank runs the commands with an empty home folder.
	blank    bool
	before   func() error
	commands [][]string
	check    func(context.Context) error
}

var suites = []struct {
	name  string
	build func(*bench) (suite, error)
}{
	{"configmaps", func(b *bench) (suite, error) { return b.peerSuite(0), nil }},
	{"latency", func(b *bench) (suite, error) { return b.peerSuite(b.latency), nil }},
	{"floor", (*bench).floorSuite},
	{"earlier", (*bench).earlierSuite},
	{"start", (*bench).startSuite},
	{"chart", (*bench).chartSuite},
	{"sources", (*bench).sourcesSuite},
	{"nats", (*bench).natsSuite},
	{"state", func(b *bench) (suite, error) { return b.stateSuite(0), nil }},
	{"state-latency", func(b *bench) (suite, error) { return b.stateSuite(b.latency), nil }},
	{"kube-runs", func(b *bench) (suite, error) { return b.runsSuite(inCluster), nil }},
	{"s3-runs", func(b *bench) (suite, error) { return b.runsSuite(inS3), nil }},
	{"scale", (*bench).scaleSuite},
	{"app", (*bench).appSuite},
	{"provider", (*bench).providerSuite},
	{"aws", (*bench).awsSuite},
	{"signing", (*bench).signingSuite},
	{"agents", (*bench).agentsSuite},
	{"idle", (*bench).idleSuite},
	{"history", (*bench).historySuite},
}

func suiteNames() (names []string) {
	for _, entry := range suites {
		names = append(names, entry.name)
	}
	return names
}

func (b *bench) peerSuite(latency time.Duration) suite {
	s := suite{title: fmt.Sprintf("%d ConfigMaps of 1 KiB", b.objects), latency: latency}
	if latency > 0 {
		s.title += fmt.Sprintf(", with %v added to each round trip", latency)
	}
	for _, d := range append([]deployer{b.floor(), b.reckonWith()}, peers()...) {
		s.contenders = append(s.contenders, configMaps(d, "", b.objects))
	}
	return s
}

func (b *bench) earlierSuite() (suite, error) {
	earlier, err := filepath.Abs(b.earlier)
	return suite{
		title: fmt.Sprintf("%d ConfigMaps of 1 KiB, beside an earlier build", b.objects),
		contenders: []contender{
			configMaps(reckonAt(earlier), "(earlier)", b.objects),
			configMaps(b.reckonWith(), "", b.objects),
		},
	}, err
}

// natsSuite uses the server of "reckon serve", which syncs each write before acknowledging it.
func (b *bench) natsSuite() (suite, error) {
	nats, err := natsserver.Start(natsserver.Options{Dir: filepath.Join(b.dir, "nats")})
	if err != nil {
		return suite{}, err
	}
	b.cleanups = append(b.cleanups, nats.Close)
	return suite{
		title: fmt.Sprintf("%d ConfigMaps of 1 KiB, with events or the journal in NATS", b.objects),
		contenders: []contender{
			configMaps(b.reckonWith(), "", b.objects),
			configMaps(b.reckonWith("--nats", nats.URL()), "--nats", b.objects),
			configMaps(b.reckonWith("--state", nats.URL()), "--state nats://", b.objects),
		},
	}, nil
}

func (b *bench) scaleSuite() (suite, error) {
	few, many := b.objects, 10*b.objects
	return suite{
		title: "Ten times the ConfigMaps",
		contenders: []contender{
			configMaps(b.reckonWith(), fmt.Sprintf("(%d)", few), few),
			configMaps(b.reckonWith(), fmt.Sprintf("(%d)", many), many),
			configMaps(b.floor(), fmt.Sprintf("(%d)", many), many),
		},
	}, nil
}

// appSuite needs a cluster for each pass, since an application's CRDs and roles belong to no namespace.
func (b *bench) appSuite() (suite, error) {
	app, err := readApp(b.app)
	if err != nil {
		return suite{}, err
	}
	s := suite{
		title:   fmt.Sprintf("%d objects of an application, not waiting for readiness", len(app.first)+len(app.rest)),
		cluster: clusterPerPass,
	}
	for _, d := range append([]deployer{b.reckonWith("--wait=false")}, peers()...) {
		s.contenders = append(s.contenders, app.contender(d))
	}
	return s, nil
}

func (b *bench) providerSuite() (suite, error) {
	mirror, err := testenv.FindMirror()
	return suite{
		title:      fmt.Sprintf("%d random_id resources", b.objects),
		cluster:    noCluster,
		contenders: []contender{b.reckonRandomIDs(mirror), b.tofuRandomIDs(mirror)},
	}, err
}
