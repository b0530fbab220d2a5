{{- if .Values.networkPolicy.enabled -}}
{{- $name := include "electorate.name" . -}}
{{- $release := include "electorate.selector" . | fromYaml -}}
{{- $pods := dict -}}
{{- range list "scheduler" "worker" "job" -}}
{{- $_ := set $pods . (dict "matchLabels" (merge (dict "app.kubernetes.io/component" .) $release) | toJson) -}}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-scheduler
  labels: {{- include "electorate.labels" . | nindent 4 }}
spec:
  podSelector: {{ $pods.scheduler }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 8786}]
      from:
        - podSelector: {{ $pods.worker }}
        - podSelector: {{ $pods.job }}
        {{- with .Values.networkPolicy.clients }}{{ toYaml . | nindent 8 }}{{ end }}
  egress:
    - ports: [{port: 8788}]
      to:
        - podSelector: {{ $pods.worker }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-worker
  labels: {{- include "electorate.labels" . | nindent 4 }}
spec:
  podSelector: {{ $pods.worker }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 8788}]
      from:
        - podSelector: {{ $pods.scheduler }}
        - podSelector: {{ $pods.worker }}
  egress:
    - ports: [{port: 8786}, {port: 8788}]
      to:
        - podSelector: {{ $pods.scheduler }}
        - podSelector: {{ $pods.worker }}
    # DNS, to find the scheduler's Service. OpenShift's listens on 5353.
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
        - {port: 5353, protocol: UDP}
        - {port: 5353, protocol: TCP}
---
# Nothing may reach the job. It may reach anything, since the chart cannot know the bucket's addresses.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-job
  labels: {{- include "electorate.labels" . | nindent 4 }}
spec:
  podSelector: {{ $pods.job }}
  policyTypes: [Ingress]
{{- end }}
