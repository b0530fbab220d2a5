{{- if .Values.plan.text -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "electorate.name" . }}-plan
  labels: {{- include "electorate.labels" . | nindent 4 }}
data:
  {{ quote .Values.plan.key }}: {{ quote .Values.plan.text }}
{{- end }}
