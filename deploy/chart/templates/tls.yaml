{{- if not .Values.tls.existingSecret -}}
{{- $name := include "electorate.tlsSecret" . -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "electorate.labels" . | nindent 4 }}
type: kubernetes.io/tls
# Rendered without a cluster, the chart cannot find its keys and makes new ones. Better that the API server
# refuses those than that new Pods cannot talk to old ones.
immutable: true
{{- with lookup "v1" "Secret" .Release.Namespace $name }}
data: {{ toJson .data }}
{{- else }}
{{- /* Dask checks no host names, so the authority signs one certificate, and its key is thrown away. */}}
{{- $authority := genCA "electorate authority" 3650 }}
{{- $certificate := genSignedCert "electorate" nil (list "electorate") 3650 $authority }}
data:
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
{{- end }}
{{- end }}
