apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "electorate.name" . }}-scheduler
  labels: {{- include "electorate.labels" . | nindent 4 }}
spec:
  replicas: 1
  # Two schedulers behind one Service would split the workers between them.
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "electorate.selector" . | nindent 6 }}
      app.kubernetes.io/component: scheduler
  template:
    {{- include "electorate.pod" (list . "scheduler" .Values.scheduler) | nindent 4 }}
      containers:
        - name: scheduler
          command:
            - dask
            - scheduler
            - --protocol=tls
            - --host=$(POD_IP)
            - --port=8786
            - --no-dashboard
            - --dashboard-address=$(POD_IP):8787
          ports:
            - {name: dask, containerPort: 8786}
            - {name: health, containerPort: 8787}
          env:
            {{- include "electorate.env" "SCHEDULER" | nindent 12 }}
            {{- with .Values.scheduler.env }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- include "electorate.probes" . | nindent 10 }}
          {{- include "electorate.container" (list . .Values.scheduler) | nindent 10 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "electorate.name" . }}-scheduler
  labels: {{- include "electorate.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "electorate.selector" . | nindent 4 }}
    app.kubernetes.io/component: scheduler
  ports:
    - {name: dask, port: 8786, targetPort: dask}
