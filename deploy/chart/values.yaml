# Required. Where results go, such as s3://elections/results.
output: ""
# What the plan's relative paths start from, such as s3://elections/data. By default, the folder of plan.url.
data: ""

# Give one of url, configMap and text. With none, the job fits the built-in simulated example.
plan:
  url: ""
  # An existing ConfigMap, and the key in it that holds the plan.
  configMap: ""
  key: plan.toml
  # The plan itself, as in `--set-file plan.text=plan.toml`.
  text: ""

# Only the job reaches the bucket. The scheduler and the workers get no credentials.
s3:
  # An existing Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Leave it empty for workload identity.
  credentialsSecret: ""
  # For a store other than AWS, such as https://minio.storage.svc:9000.
  endpoint: ""
  region: ""
  # Whether the job may take the node's own role from the instance metadata service.
  instanceMetadata: false

# The job's ServiceAccount. Workload identity is set up through its name or its annotations.
serviceAccount:
  create: true
  name: ""
  annotations: {}

image:
  repository: electorate
  # By default, the chart's appVersion. A digest outranks the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

job:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  suspend: false
  # A night that could not start on time is skipped after this long.
  startingDeadlineSeconds: 14400
  # For the whole night, retries included.
  deadlineSeconds: 21600
  # After exit status 3 or a kill. A failed fit or a bad plan is never retried.
  retries: 3
  # Runs to keep when pruning after a night without failures. 0 never prunes.
  keepRuns: 30
  # The wait for a worker, and for the scheduler. Long enough for a new node to start and pull the image.
  workerTimeoutSeconds: 600
  # More options of `electorate fit`, such as [--seed, "7"].
  args: []
  env: []
  # Such as the certificate authority of a private store, named by AWS_CA_BUNDLE in env.
  volumes: []
  volumeMounts: []
  resources:
    requests: {cpu: 500m, memory: 2Gi}
    limits: {memory: 4Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podAnnotations: {}

scheduler:
  env: []
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podAnnotations: {}

workers:
  replicas: 2
  # Tasks that one worker runs at once. Request as many CPUs.
  threads: 1
  # On CPU use, so it needs the metrics server. It takes the place of replicas.
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 10
    targetCPUPercent: 60
  env: []
  resources:
    requests: {cpu: "1", memory: 1Gi}
    limits: {memory: 2Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podAnnotations: {}

tls:
  # An existing Secret with ca.crt, tls.crt and tls.key, from an authority that signs nothing else.
  # Without it the chart makes one. Set it wherever Helm renders without a cluster, as under Argo CD.
  existingSecret: ""

networkPolicy:
  enabled: true
  # More peers that may reach the scheduler, such as [{podSelector: {matchLabels: {app: notebook}}}].
  clients: []

# Set these to null where the platform assigns the ids, as OpenShift does.
podSecurityContext:
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001

# The limit of each Pod's /tmp, its only writable folder. It holds the Numba cache, and the job's large inputs.
scratchSize: 20Gi
