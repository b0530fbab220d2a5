{{/* A CronJob's name may have 52 characters. A hash keeps long names apart, and a Service's starts with a letter. */}}
{{- define "electorate.name" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- if not (hasPrefix "electorate" $name) }}{{ $name = print "electorate-" $name }}{{ end -}}
{{- if gt (len $name) 52 }}{{ $name = print (trunc 43 $name) "-" (sha256sum $name | trunc 8) }}{{ end -}}
{{- $name -}}
{{- end }}

{{- define "electorate.selector" -}}
app.kubernetes.io/name: electorate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "electorate.labels" -}}
{{ include "electorate.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "electorate.schedulerAddress" -}}
tls://{{ include "electorate.name" . }}-scheduler:8786
{{- end }}

{{- define "electorate.tlsSecret" -}}
{{ .Values.tls.existingSecret | default (print (include "electorate.name" .) "-tls") }}
{{- end }}

{{- define "electorate.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (ternary (include "electorate.name" .) "default" .Values.serviceAccount.create) }}
{{- end }}

{{/* A value as one argument. Helm reads numbers as floats, and Kubernetes would expand $(NAME) and $$. */}}
{{- define "electorate.text" -}}
{{ ternary . (int64 .) (kindIs "string" .) | toString | replace "$" "$$" | quote }}
{{- end }}

{{/* What all Pods share, up to their volumes. Takes the root, the component's name and its values. */}}
{{- define "electorate.pod" -}}
{{- $root := index . 0 }}{{ $component := index . 1 }}{{ $own := index . 2 -}}
metadata:
  labels:
    {{- include "electorate.labels" $root | nindent 4 }}
    app.kubernetes.io/component: {{ $component }}
  annotations: {{ toJson $own.podAnnotations }}
spec:
  automountServiceAccountToken: false
  # Dask reads every DASK_* variable, and a Service's name could make one.
  enableServiceLinks: false
  {{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
  securityContext: {{ merge (deepCopy ($root.Values.podSecurityContext | default dict)) $restricted | toJson }}
  {{- with $root.Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  nodeSelector: {{ toJson $own.nodeSelector }}
  tolerations: {{ toJson $own.tolerations }}
  affinity: {{ toJson $own.affinity }}
  volumes:
    - name: scratch
      emptyDir: {sizeLimit: {{ $root.Values.scratchSize }}}
    - name: tls
      secret:
        secretName: {{ include "electorate.tlsSecret" $root | quote }}
        defaultMode: 0440
{{- end }}

{{/* What all containers share, up to their mounts. Takes the root and the component's values. */}}
{{- define "electorate.container" -}}
{{- $root := index . 0 }}{{ $own := index . 1 }}{{ $image := $root.Values.image -}}
{{- $tag := ternary $image.tag (int64 $image.tag) (kindIs "string" $image.tag) | default $root.Chart.AppVersion -}}
image: {{ print $image.repository (ternary (print ":" $tag) (print "@" $image.digest) (empty $image.digest)) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
workingDir: /tmp
terminationMessagePolicy: FallbackToLogsOnError
resources: {{ toJson $own.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: scratch, mountPath: /tmp}
  - {name: tls, mountPath: /etc/electorate/tls, readOnly: true}
{{- end }}

{{/* Takes the process's role in Dask's TLS settings: SCHEDULER, WORKER or CLIENT. */}}
{{- define "electorate.env" -}}
- {name: HOME, value: /tmp}
- {name: NUMBA_CACHE_DIR, value: /tmp/numba}
- {name: OMP_NUM_THREADS, value: "1"}
- {name: OPENBLAS_NUM_THREADS, value: "1"}
- {name: NUMBA_NUM_THREADS, value: "1"}
- {name: DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION, value: "True"}
- {name: DASK_DISTRIBUTED__COMM__TLS__CA_FILE, value: /etc/electorate/tls/ca.crt}
- {name: DASK_DISTRIBUTED__COMM__TLS__{{ . }}__CERT, value: /etc/electorate/tls/tls.crt}
- {name: DASK_DISTRIBUTED__COMM__TLS__{{ . }}__KEY, value: /etc/electorate/tls/tls.key}
{{- if ne . "CLIENT" }}
# The HTTP port is not encrypted, so it serves the probes and nothing else.
- {name: DASK_DISTRIBUTED__{{ . }}__HTTP__ROUTES, value: '["distributed.http.health"]'}
# Dask's own monitoring mostly feeds the dashboard, and takes CPU all day.
- {name: DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL, value: 10s}
- {name: DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL, value: 1s}
- {name: DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED, value: "False"}
# Dask's logs of recent messages would keep the data of finished fits in memory.
- {name: DASK_DISTRIBUTED__ADMIN__LOW_LEVEL_LOG_LENGTH, value: "0"}
- name: POD_IP
  valueFrom: {fieldRef: {fieldPath: status.podIP}}
{{- end }}
{{- end }}

{{/* Liveness is patient, since a task that holds the GIL also holds up the answer. */}}
{{- define "electorate.probes" -}}
startupProbe:
  httpGet: {path: /health, port: health}
  periodSeconds: 2
  failureThreshold: 90
readinessProbe:
  httpGet: {path: /health, port: health}
  timeoutSeconds: 10
livenessProbe:
  httpGet: {path: /health, port: health}
  periodSeconds: 30
  timeoutSeconds: 20
  failureThreshold: 10
{{- end }}
