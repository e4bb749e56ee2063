resources:
  - id: bucket
    type: Terraform
    extensions: {resourceType: aws_s3_bucket}
    attributes:
      bucket: {{ .Release.Name }}-assets
  - id: bucket-versioning
    type: Terraform
    extensions: {resourceType: aws_s3_bucket_versioning}
    attributes:
      bucket: ${reckon:bucket.id}
      versioning_configuration: {status: Enabled}
  - id: bucket-encryption
    type: Terraform
    extensions: {resourceType: aws_s3_bucket_server_side_encryption_configuration}
    attributes:
      bucket: ${reckon:bucket.id}
      rule:
        apply_server_side_encryption_by_default: {sse_algorithm: AES256}
  - id: bucket-access
    type: Terraform
    extensions: {resourceType: aws_s3_bucket_public_access_block}
    attributes:
      bucket: ${reckon:bucket.id}
      block_public_acls: true
      block_public_policy: true
      ignore_public_acls: true
      restrict_public_buckets: true
  - id: bucket-name
    type: Terraform
    extensions: {resourceType: aws_ssm_parameter}
    attributes:
      name: /{{ .Release.Name }}/bucket
      type: String
      value: ${reckon:bucket.id}
  - id: table
    type: Terraform
    extensions: {resourceType: aws_dynamodb_table}
    attributes:
      name: {{ .Release.Name }}-orders
      billing_mode: PAY_PER_REQUEST
      hash_key: id
      attribute: {name: id, type: S}
  - id: topic
    type: Terraform
    extensions: {resourceType: aws_sns_topic}
    attributes:
      name: {{ .Release.Name }}-events
  - id: logs
    type: Terraform
    extensions: {resourceType: aws_cloudwatch_log_group}
    attributes:
      name: /{{ .Release.Name }}/app
      retention_in_days: {{ .Values.logRetentionDays }}
  {{- if .Values.queue }}
  - id: queue
    type: Terraform
    extensions: {resourceType: aws_sqs_queue}
    attributes:
      name: {{ .Release.Name }}-jobs
  {{- end }}
