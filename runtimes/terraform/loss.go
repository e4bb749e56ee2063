package terraform

import (
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/reckon/reckon/internal/provenance"
	"github.com/reckon/reckon/journal/resource"
	"github.com/reckon/reckon/runtimes"
)

// This file tells the engine what deleting an object would lose.

// dataTypes lists the resource types that hold data, by the last words of their names.
// A type such as aws_s3_bucket_policy only describes one, and does not match. The rule
// reckon/holds-data corrects what the table gets wrong.
var dataTypes = []struct {
	ending *regexp.Regexp
	what   string
}{
	{ending(`database|db|schema|keyspace|dataset|(db|database|sql|spanner|bigtable|redis)_instance|` +
		`(rds|docdb|neptune|redshift|elasticache|alloydb|database|db)_cluster|replication_group|` +
		`(postgresql|mysql|mssql|flexible)_server|cosmosdb_account|(opensearch|elasticsearch)_domain`), "a database"},
	{ending(`bucket|storage_account|storage_container|storage_share|backup_vault|glacier_vault`), "a bucket"},
	{ending(`volume|volume_claim|disk|file_system|filestore_instance|snapshot`), "a volume"},
	{ending(`table`), "a table"},
	{ending(`queue|kinesis_stream|kafka_topic|msk_cluster`), "a queue"},
	{ending(`(kms|crypto|private|vault|backend)_key|key_ring|key_vault`), "a key"},
	{ending(`secret|secret_version`), "a secret"},
	{ending(`zone`), "a zone"},
}

// notData matches the types that end like one which holds data, and hold none.
var notData = ending(`route_table|availability_zone|time_zone`)

// ending matches a type that ends with one of the alternatives, and any version suffix.
func ending(alternatives string) *regexp.Regexp {
	return regexp.MustCompile(`_(` + alternatives + `)(_v\d+)?$`)
}

// DataIn implements [runtimes.DataKeeper].
func (*runtime) DataIn(o runtimes.Instance) runtimes.Data {
	if notData.MatchString(o.Type) {
		return runtimes.Data{}
	}
	for _, row := range dataTypes {
		if row.ending.MatchString(o.Type) {
			return runtimes.Data{What: row.what}
		}
	}
	return runtimes.Data{}
}

// SettingFields implements [runtimes.Configurable].
func (*runtime) SettingFields() map[string]string { return provenance.SettingFields() }

// Aliases implements [runtimes.Aliaser]. A provider's id alone does not name one thing:
// two local_files with equal content share it. So an object is named by its identity if
// its type has one, and otherwise by its id together with its required arguments.
func (r *runtime) Aliases(ctx context.Context, o runtimes.Instance) (_ []string, err error) {
	ctx, done := r.about(ctx, o.Key)
	defer done(&err)
	k, err := r.kindOf(ctx, o)
	if err != nil {
		return nil, err
	}
	defer k.release()
	if k.provider.stateOnly() {
		return nil, nil
	}
	outputs := resource.RevealBody(o.Outputs)
	if filename, ok := outputs["filename"].(string); ok && k.provider.isPublic("hashicorp/local") {
		return []string{"file " + realPath(filename)}, nil
	}
	rec, err := readRecord(o.Private)
	if err != nil {
		return nil, err
	}
	if hasValues(rec.Identity) {
		return []string{"identity " + string(rec.Identity)}, nil
	}
	name := resource.Body{"id": outputs["id"]}
	for attribute, field := range k.Fields {
		// Content, such as a secret's value, is often required too, and names nothing.
		if field.Required && !field.Sensitive && k.Block.Type.AttributeType(attribute) == cty.String {
			name[attribute] = outputs[attribute]
		}
	}
	if len(name) == 1 && outputs["id"] == nil {
		return nil, nil
	}
	text, err := json.Marshal(name)
	return []string{"id " + string(text)}, err
}

// FileOf implements [runtimes.FileHolder].
func (*runtime) FileOf(o runtimes.Instance) string {
	if o.Type != "local_file" && o.Type != "local_sensitive_file" {
		return ""
	}
	filename, _ := resource.Reveal(o.Inputs["filename"]).(string)
	return filename
}

// hasValues reports whether a provider has given any value to an identity.
func hasValues(identity json.RawMessage) bool {
	var attributes map[string]any
	_ = json.Unmarshal(identity, &attributes) // What is not a map names nothing.
	return slices.ContainsFunc(slices.Collect(maps.Values(attributes)), func(value any) bool { return value != nil })
}

// realPath returns the absolute path of a file, with its links followed if it exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	absolute, _ := filepath.Abs(path)
	return absolute
}
