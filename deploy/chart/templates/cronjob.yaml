{{- $job := .Values.job }}{{ $plan := .Values.plan -}}
{{- $output := required "Set output to the URL for the results, such as s3://elections/results." .Values.output -}}
{{- $planned := compact (list $plan.url $plan.configMap $plan.text) -}}
{{- if gt (len $planned) 1 }}{{ fail "Give only one of plan.url, plan.configMap and plan.text." }}{{ end -}}
{{- if and .Values.data (not $planned) }}{{ fail "data needs a plan. Set plan.url, plan.configMap or plan.text." }}{{ end -}}
{{- $mounted := or $plan.configMap $plan.text -}}
{{- /* A store tells plans apart by their paths, and releases may share one. */ -}}
{{- $folder := printf "/etc/electorate/%s/%s" .Release.Namespace .Release.Name -}}

{{- define "electorate.jobContainer" -}}
{{- $s3 := .Values.s3 -}}
{{- with $s3.credentialsSecret }}
envFrom:
  - secretRef: {name: {{ quote . }}}
{{- end }}
env:
  {{- include "electorate.env" "CLIENT" | nindent 2 }}
  - {name: DASK_SCHEDULER_ADDRESS, value: {{ include "electorate.schedulerAddress" . | quote }}}
  - {name: ELECTORATE_WORKER_TIMEOUT, value: {{ include "electorate.text" .Values.job.workerTimeoutSeconds }}}
  - {name: ELECTORATE_SCHEDULER_TIMEOUT, value: {{ include "electorate.text" .Values.job.workerTimeoutSeconds }}}
  - {name: AWS_EC2_METADATA_DISABLED, value: {{ not $s3.instanceMetadata | quote }}}
  {{- with $s3.endpoint }}
  # AWS_ENDPOINT_URL would also send workload identity's calls to STS there.
  - {name: AWS_ENDPOINT_URL_S3, value: {{ include "electorate.text" . }}}
  {{- end }}
  {{- with $s3.region }}
  - {name: AWS_DEFAULT_REGION, value: {{ include "electorate.text" . }}}
  {{- end }}
  {{- with .Values.job.env }}{{ toYaml . | nindent 2 }}{{ end }}
{{ include "electorate.container" (list . .Values.job) }}
  {{- with .Values.job.volumeMounts }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end -}}

apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "electorate.name" . }}
  labels: {{- include "electorate.labels" . | nindent 4 }}
spec:
  schedule: {{ quote $job.schedule }}
  timeZone: {{ quote $job.timeZone }}
  suspend: {{ $job.suspend }}
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: {{ int64 $job.startingDeadlineSeconds }}
  successfulJobsHistoryLimit: 3
  failedJobsHistoryLimit: 7
  jobTemplate:
    metadata:
      labels: {{- include "electorate.labels" . | nindent 8 }}
    spec:
      activeDeadlineSeconds: {{ int64 $job.deadlineSeconds }}
      backoffLimit: {{ int64 $job.retries }}
      podFailurePolicy:
        rules:
          # An eviction uses up no retry.
          - action: Ignore
            onPodConditions: [{type: DisruptionTarget, status: "True"}]
          # A failed fit or a bad plan would only fail again.
          - action: FailJob
            onExitCodes: {operator: In, values: [1, 2]}
      template:
        {{- $logs := dict "podAnnotations" (dict "kubectl.kubernetes.io/default-container" "fit") }}
        {{- include "electorate.pod" (list . "job" (merge (deepCopy $job) $logs)) | nindent 8 }}
            {{- if $mounted }}
            - name: plan
              configMap:
                name: {{ $plan.configMap | default (print (include "electorate.name" .) "-plan") | quote }}
                items: [{key: {{ quote $plan.key }}, path: plan.toml}]
            {{- end }}
            {{- with $job.volumes }}{{ toYaml . | nindent 12 }}{{ end }}
          restartPolicy: Never
          serviceAccountName: {{ include "electorate.serviceAccount" . | quote }}
          # Only init containers run in order, and pruning must follow a good fit.
          {{ $job.keepRuns | empty | ternary "containers" "initContainers" }}:
            - name: fit
              command:
                - electorate
                - fit
                {{- if $planned }}
                - {{ include "electorate.text" ($plan.url | default (print $folder "/plan.toml")) }}
                {{- end }}
                {{- with .Values.data }}
                - {{ include "electorate.text" (print "--data=" .) }}
                {{- end }}
                - {{ include "electorate.text" (print "--output=" $output) }}
                - --log-format=json
                {{- range $job.args }}
                - {{ include "electorate.text" . }}
                {{- end }}
              {{- include "electorate.jobContainer" . | trim | nindent 14 }}
                {{- if $mounted }}
                - {name: plan, mountPath: {{ quote $folder }}, readOnly: true}
                {{- end }}
          {{- if $job.keepRuns }}
          containers:
            - name: prune
              command:
                - electorate
                - prune
                - {{ include "electorate.text" $output }}
                - --keep={{ int64 $job.keepRuns }}
                - --log-format=json
              {{- include "electorate.jobContainer" . | trim | nindent 14 }}
          {{- end }}
