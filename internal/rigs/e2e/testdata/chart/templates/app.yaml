{{- $existing := lookup "v1" "Secret" .Release.Namespace "token" }}
apiVersion: v1
kind: Secret
metadata: {name: token}
data:
  token: {{ dig "data" "token" (randAlphaNum 20 | b64enc) $existing }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app.kubernetes.io/managed-by: {{ .Release.Service }}}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - {name: web, image: "web:{{ .Values.tag }}"}
{{- range until (int .Values.pages) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: page-{{ . }}}
data:
  tag: {{ $.Values.tag | quote }}
  limit: {{ $.Values.limit | quote }}
  cluster: {{ $.Capabilities.KubeVersion.Version }} {{ $.Capabilities.APIVersions.Has "apps/v1/Deployment" }}
  {{- if $.Values.extra }}
  extra: "yes"
  {{- end }}
{{- end }}
