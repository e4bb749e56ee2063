package helmrelease

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"sigs.k8s.io/yaml"

	"github.com/reckon/reckon/journal/resource"
)

// The labels of a record's Secret, and the statuses that matter here.
const (
	NameLabel     = "name"
	StatusLabel   = "status"
	RevisionLabel = "version"
	// Selector picks the Secrets that are records.
	Selector = "owner=helm"

	Deployed = string(common.StatusDeployed)
)

// maxRecord bounds a record once it is unpacked. Packed, it fits in a Secret's 1 MiB.
const maxRecord = 256 << 20

// Record is one revision of a release, as Helm stores it.
type Record struct{ release *release.Release }

// NewRecord returns the record of a release that has been deployed by server-side apply.
func NewRecord(r Release, revision int, now time.Time) (Record, error) {
	manifests := make([]resource.Body, len(r.Objects))
	for i, o := range r.Objects {
		manifests[i] = o.Manifest
	}
	// The stack does not know which template gave an object, so each gets a file of its own.
	files := map[string]string{}
	for i, manifest := range slices.Concat(manifests, r.Hooks) {
		text, err := yaml.Marshal(resource.RevealBody(manifest))
		if err != nil {
			return Record{}, err
		}
		files[path.Join(r.Chart.Name, "templates", fmt.Sprintf("%05d.yaml", i+1))] = string(text)
	}
	hooks, ordinary, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return Record{}, err
	}
	var manifest strings.Builder
	for _, m := range ordinary {
		fmt.Fprintf(&manifest, "---\n# Source: %s\n%s\n", m.Name, m.Content)
	}

	metadata := &chart.Metadata{APIVersion: chart.APIVersionV2, Name: r.Chart.Name, Version: r.Chart.Version, AppVersion: r.Chart.AppVersion}
	return Record{&release.Release{
		Name:        r.Name,
		Namespace:   r.Namespace,
		Version:     revision,
		Info:        &release.Info{FirstDeployed: now, LastDeployed: now, Status: common.StatusDeployed, Description: r.Description},
		Chart:       &chart.Chart{Metadata: metadata, Values: resource.RevealBody(r.Defaults)},
		Config:      resource.RevealBody(r.Values),
		Manifest:    manifest.String(),
		Hooks:       hooks,
		ApplyMethod: string(release.ApplyMethodServerSideApply),
	}}, nil
}

// Read returns the record that a Secret holds.
func Read(secret resource.Body) (Record, error) {
	data, _ := secret["data"].(resource.Body)
	stored, _ := data["release"].(string)
	// Helm encodes its record, and the API encodes each value of a Secret again.
	packed := base64.NewDecoder(base64.StdEncoding, base64.NewDecoder(base64.StdEncoding, strings.NewReader(stored)))
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return Record{}, err
	}
	r := Record{&release.Release{Info: &release.Info{}}}
	if err := json.NewDecoder(io.LimitReader(unpacked, maxRecord)).Decode(r.release); err != nil {
		return Record{}, err
	}
	if r.release.Info == nil {
		r.release.Info = &release.Info{}
	}
	return r, nil
}

// Secret returns the manifest of the Secret that holds the record.
func (r Record) Secret() (resource.Body, error) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if err := json.NewEncoder(packer).Encode(r.release); err != nil {
		return nil, err
	}
	if err := packer.Close(); err != nil {
		return nil, err
	}
	encoded := base64.StdEncoding.AppendEncode(nil, packed.Bytes())
	return resource.Body{
		"apiVersion": "v1",
		"kind":       "Secret",
		"type":       "helm.sh/release.v1",
		"metadata": resource.Body{
			"name": fmt.Sprintf("sh.helm.release.v1.%s.v%d", r.release.Name, r.release.Version),
			"labels": resource.Body{
				"owner":       "helm",
				NameLabel:     r.release.Name,
				StatusLabel:   r.release.Info.Status.String(),
				RevisionLabel: strconv.Itoa(r.release.Version),
			},
		},
		"data": resource.Body{"release": base64.StdEncoding.EncodeToString(encoded)},
	}, nil
}

// Description returns what "helm history" says of the revision.
func (r Record) Description() string { return r.release.Info.Description }

// Superseded returns the record as it is once a later revision has been deployed.
func (r Record) Superseded() Record {
	superseded := *r.release
	info := *superseded.Info
	info.Status = common.StatusSuperseded
	superseded.Info = &info
	return Record{&superseded}
}

// Objects returns the manifests of the revision's objects, which do not include its hooks.
func (r Record) Objects() (objects []resource.Body, err error) {
	for _, text := range releaseutil.SplitManifests(r.release.Manifest) {
		var manifest resource.Body
		if err := yaml.Unmarshal([]byte(text), &manifest); err != nil {
			// The parser's message may quote a secret.
			return nil, fmt.Errorf("the manifest of revision %d is not YAML", r.release.Version)
		}
		objects = append(objects, flattened(manifest)...)
	}
	return objects, nil
}

// flattened returns the items of a list, or else the manifest itself unless it is empty.
func flattened(manifest resource.Body) (objects []resource.Body) {
	kind, _ := manifest["kind"].(string)
	items, hasItems := manifest["items"].([]any)
	switch {
	case kind == "":
		return nil
	case !hasItems || !strings.HasSuffix(kind, "List"):
		return []resource.Body{manifest}
	}
	for _, item := range items {
		body, _ := item.(resource.Body)
		objects = append(objects, flattened(body)...)
	}
	return objects
}

// IsHook reports whether Helm takes a manifest for a hook.
func IsHook(manifest resource.Body) bool {
	_, found := resource.Lookup(manifest, resource.Path{"metadata", "annotations", release.HookAnnotation})
	return found
}

// IsPending reports whether a status is that of an operation which has not ended.
func IsPending(status string) bool { return common.Status(status).IsPending() }
