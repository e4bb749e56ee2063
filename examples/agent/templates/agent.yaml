{{- if not .Values.stacks }}{{ fail "give the stacks that the agents work on, as in --set 'stacks={shop/*}'" }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-signers
data:
  allowed_signers: {{ required "give the list of signers, as in --set-file signers=allowed_signers" .Values.signers | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app.kubernetes.io/instance: {{ .Release.Name | quote }}}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: reckon-agent
        app.kubernetes.io/instance: {{ .Release.Name | quote }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      # An agent that is told to stop lets its calls finish first.
      terminationGracePeriodSeconds: 300
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: {{ required "give the image, as in --set image=registry.example.com/reckon:1" .Values.image | quote }}
          args:
            - agent
            - --state=kube://{{ .Release.Namespace }}
            {{- range .Values.stacks }}
            - {{ printf "--stacks=%s" . | quote }}
            {{- end }}
            - --signers=/etc/reckon/signers/allowed_signers
            - --sign-key=/etc/reckon/key/key
            - --max-age={{ .Values.maxAge }}
            {{- with .Values.driftEvery }}
            - --drift-every={{ . }}
            {{- end }}
            - --listen=:8421
          env: {{ toJson .Values.env }}
          ports:
            - {name: metrics, containerPort: 8421}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: signers, mountPath: /etc/reckon/signers, readOnly: true}
            - {name: key, mountPath: /etc/reckon/key, readOnly: true}
      volumes:
        - name: signers
          configMap: {name: {{ .Release.Name }}-signers}
        - name: key
          secret: {secretName: {{ .Values.signKeySecret | quote }}}
