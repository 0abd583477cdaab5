image:
  repository: adrank
  tag: ''  # The chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: []

# Where model.bin comes from. Set exactly one of the three.
model:
  # A volume that all replicas mount, and `adrank model publish` writes to.
  persistentVolumeClaim: ''
  # A container that copies the model to /models/model.bin and exits, such as
  #   {image: rclone/rclone, command: [rclone, copyto, 's3:bucket/model.bin', /models/model.bin]}
  # It runs before the server starts and then, through its /bin/sh, every fetchEverySeconds.
  fetch: {}
  # For a model under 1 MiB, which is about 40,000 ads.
  configMap: ''
  fetchEverySeconds: 60

# The policy file's content. Servers take up a change without a restart.
policy: {}

# The data port needs one of these two.
tls:
  # A Secret with tls.crt, tls.key, and the ca.crt that callers' certificates come from.
  secretName: ''
trustedNetwork: false  # A service mesh checks callers.

# A Secret with the key "token". Without it, the admin port is reachable only inside the pod.
adminTokenSecretName: ''
# A Secret with the key "keys", to sign billing tokens.
billingKeySecretName: ''

extraArgs: []

# The server runs a worker for each whole CPU of the limit.
resources:
  requests: {cpu: '2', memory: 512Mi}
  limits: {cpu: '2', memory: 2Gi}

replicas: 3  # Without autoscaling.
autoscaling:
  enabled: true
  minReplicas: 3
  maxReplicas: 20
  targetCpuPercent: 60
maxUnavailable: 1
# How long a new replica runs before a rollout stops an old one. A gRPC client looks a name up at
# most every 30 seconds, so a quicker rollout can replace every address that it knows.
rolloutPauseSeconds: 35

serviceMonitor:
  enabled: false  # Needs the Prometheus Operator.
  interval: 15s
  labels: {}

# Fits a model and publishes it to model.persistentVolumeClaim.
refit:
  enabled: false
  schedule: '17 3 * * *'
  deadlineSeconds: 14400  # A job that hangs is ended then, or it would block all later ones.
  logsPersistentVolumeClaim: ''  # Mounted at /logs.
  args: [--clicks, /logs/clicks, --previous, /models/model.bin]
  resources:
    requests: {cpu: '2', memory: 2Gi}
    limits: {memory: 8Gi}

podAnnotations: {}
nodeSelector: {}
tolerations: []
