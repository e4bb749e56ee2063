{{- $hooks := list
  (list "ServiceAccount" "setup" "pre-install" 0) (list "ConfigMap" "setup" "pre-install" 0) (list "ConfigMap" "late" "pre-install" 5)
  (list "ConfigMap" "zero" "pre-install" -5) (list "ConfigMap" "also" "pre-install" 0) (list "ConfigMap" "done" "post-install" 0) }}
{{- range $hooks }}
---
apiVersion: v1
kind: {{ index . 0 }}
metadata:
  name: hook-{{ index . 1 }}
  annotations:
    helm.sh/hook: {{ index . 2 }}
    helm.sh/hook-weight: {{ index . 3 | quote }}
    helm.sh/hook-delete-policy: hook-succeeded
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  labels: {tag: {{ .Values.tag | quote }}}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: migrate, image: "migrate:{{ .Values.tag }}", args: [{{ randAlpha 8 }}]}
