# Built from deploy/Dockerfile and pushed to a registry that the cluster can reach. Required.
image: ""
imagePullSecrets: []

# What follows `diffhub`, without --scheduler. Required. For example:
#   [run, /data/panel.csv, --group, sex, --out, /data/out]
#   [simulate, /config/study.toml, --out, s3://bucket/study]
args: []

# An existing PersistentVolumeClaim, mounted at /data.
volume:
  claimName: ""
  # Whether the workers mount it too, which needs ReadWriteMany. Set to false if --out is on S3.
  onWorkers: true
  # Kubernetes gives every file on the volume to this group. Set it only for a volume that is the job's own.
  fsGroup: null

# The user and the further groups that the pods run as. One of them must be allowed to write to --out.
runAsUser: 10001
supplementalGroups: []

# Small text files by name, which the runner finds in /config: --set-file 'files.study\.toml=study.toml'.
files: {}

# The names of existing Secrets. Their keys become variables of the runner and the workers.
secrets: []
# Variables that are not secret, such as AWS_ENDPOINT_URL.
env: {}
# An existing service account, for S3 by workload identity.
serviceAccountName: ""

# Memory is both requested and the limit. CPUs are requested, and a worker runs one thread for each.
workers:
  count: 4
  cpus: 1
  memory: 2Gi
scheduler:
  cpus: 1
  memory: 2Gi
runner:
  cpus: 1
  memory: 4Gi
  # OnFailure resumes by itself, but also repeats a command with bad input for ever.
  restartPolicy: Never

# Replaces workers.count.
autoscaling:
  enabled: false
  minimum: 1
  maximum: 20

# A scheduler runs the code of whoever reaches it, so only this job's pods and the operator may.
networkPolicy:
  enabled: true
  operatorNamespace: dask-operator

nodeSelector: {}
tolerations: []
