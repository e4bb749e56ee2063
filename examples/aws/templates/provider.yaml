providers:
  aws:
    source: hashicorp/aws
    version: 6.46.0
    settings: {{ merge (dict) .Values.provider (dict "region" .Values.region) | toJson }}
