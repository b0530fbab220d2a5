{{- $autoscaling := .Values.workers.autoscaling -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "electorate.name" . }}-worker
  labels: {{- include "electorate.labels" . | nindent 4 }}
spec:
  {{- if not $autoscaling.enabled }}
  replicas: {{ .Values.workers.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "electorate.selector" . | nindent 6 }}
      app.kubernetes.io/component: worker
  template:
    {{- include "electorate.pod" (list . "worker" .Values.workers) | nindent 4 }}
      containers:
        - name: worker
          command:
            - dask
            - worker
            - {{ include "electorate.schedulerAddress" . }}
            - --name=$(POD_NAME)
            - --nthreads={{ .Values.workers.threads }}
            - --protocol=tls
            - --host=$(POD_IP)
            - --worker-port=8788
            - --no-dashboard
            - --dashboard-address=$(POD_IP):8789
            # The kubelet restarts the worker and limits its memory. At Dask's limit it could pause for good.
            - --no-nanny
            - --memory-limit=0
          ports:
            - {name: dask, containerPort: 8788}
            - {name: health, containerPort: 8789}
          env:
            {{- include "electorate.env" "WORKER" | nindent 12 }}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            {{- with .Values.workers.env }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- include "electorate.probes" . | nindent 10 }}
          {{- include "electorate.container" (list . .Values.workers) | nindent 10 }}
{{- if $autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ include "electorate.name" . }}-worker
  labels: {{- include "electorate.labels" . | nindent 4 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "electorate.name" . }}-worker
  minReplicas: {{ $autoscaling.minReplicas }}
  maxReplicas: {{ $autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ $autoscaling.targetCPUPercent }}}
  behavior:
    # A removed worker's tasks are redone, so outlast the lulls within a run.
    scaleDown: {stabilizationWindowSeconds: 600}
{{- end }}
