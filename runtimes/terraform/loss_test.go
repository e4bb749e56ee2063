package terraform

import (
	"strings"
	"testing"

	"github.com/reckon/reckon/runtimes"
)

func TestATypeHoldsDataByTheEndOfItsName(t *testing.T) {
	for what, types := range map[string]string{
		"a database": "postgresql_database postgresql_schema aws_db_instance aws_rds_cluster google_sql_database_instance " +
			"azurerm_postgresql_flexible_server google_bigquery_dataset",
		"a bucket": "aws_s3_bucket google_storage_bucket azurerm_storage_account",
		"a volume": "aws_ebs_volume google_compute_disk aws_efs_file_system kubernetes_persistent_volume_claim_v1",
		"a table":  "aws_dynamodb_table google_bigquery_table",
		"a queue":  "aws_sqs_queue aws_kinesis_stream",
		"a key":    "aws_kms_key google_kms_crypto_key tls_private_key",
		"a secret": "aws_secretsmanager_secret vault_kv_secret_v2",
		"a zone":   "aws_route53_zone google_dns_managed_zone",
		"": "aws_s3_bucket_policy aws_route_table aws_db_subnet_group aws_sqs_queue_policy aws_kms_alias aws_instance " +
			"aws_iam_access_key postgresql_role local_file random_id",
	} {
		for name := range strings.FieldsSeq(types) {
			if got := new(runtime).DataIn(runtimes.Instance{Type: name}); got != (runtimes.Data{What: what}) {
				t.Errorf("%s holds %+v, not %q", name, got, what)
			}
		}
	}
}
