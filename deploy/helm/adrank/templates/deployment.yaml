{{- $model := .Values.model }}
{{- if ne 1 (len (compact (list $model.persistentVolumeClaim $model.fetch $model.configMap))) }}
{{- fail "set exactly one of model.persistentVolumeClaim, model.fetch and model.configMap" }}
{{- end }}
{{- if not (or .Values.tls.secretName .Values.trustedNetwork) }}
{{- fail "set tls.secretName for mutual TLS or, behind a service mesh, trustedNetwork" }}
{{- end }}
{{- $secrets := dict "tls" .Values.tls.secretName "admin" .Values.adminTokenSecretName "billing" .Values.billingKeySecretName }}
{{- $fetch := dict "securityContext" (include "adrank.securityContext" . | fromJson) "volumeMounts" (list (dict "name" "models" "mountPath" "/models")) }}
{{- /* The autoscaler needs a CPU request on every container. */}}
{{- $_ := set $fetch "resources" (dict "requests" (dict "cpu" "10m")) }}
{{- $fetch = mergeOverwrite $fetch (omit (deepCopy $model.fetch) "volumeMounts") }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "adrank.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  minReadySeconds: {{ int .Values.rolloutPauseSeconds }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "adrank.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "adrank.selector" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "adrank.pod" . | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "adrank.selector" . | nindent 14 }}
      {{- if $model.fetch }}
      initContainers:
        - {{ merge (dict "name" "first-fetch") $fetch | toJson }}
      {{- end }}
      containers:
        - name: adrank
          {{- include "adrank.container" . | nindent 10 }}
          args:
            - --model=/models/model.bin
            - --policy=/policy/policy.json
            - --state-dir=/state
            - --listen=0.0.0.0:50051
            - --metrics-listen=0.0.0.0:9464
            {{- if $secrets.tls }}
            - --tls-cert=/secrets/tls/tls.crt
            - --tls-key=/secrets/tls/tls.key
            - --tls-client-ca=/secrets/tls/ca.crt
            {{- else }}
            - --trusted-network
            {{- end }}
            {{- if $secrets.admin }}
            - --admin-listen=0.0.0.0:50052
            - --admin-token-file=/secrets/admin/token
            {{- end }}
            {{- if $secrets.billing }}
            - --billing-key-file=/secrets/billing/keys
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ include "adrank.text" . | quote }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: grpc-admin, containerPort: 50052}
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            - {name: policy, mountPath: /policy, readOnly: true}
            - {name: state, mountPath: /state}
            {{- range $name, $secret := $secrets }}
            {{- if $secret }}
            - {name: {{ $name }}, mountPath: /secrets/{{ $name }}, readOnly: true}
            {{- end }}
            {{- end }}
        {{- if $model.fetch }}
        {{- /* The user's command stays a list of arguments, which the shell does not parse. */}}
        {{- $loop := printf "trap exit TERM; while true; do sleep %d & wait; \"$@\"; done" (int $model.fetchEverySeconds) }}
        {{- $command := concat (list "/bin/sh" "-c" $loop "sh") (required "model.fetch needs a command" $fetch.command) }}
        - {{ merge (dict "name" "fetch" "command" $command) $fetch | toJson }}
        {{- end }}
      volumes:
        - name: models
          {{- if $model.persistentVolumeClaim }}
          persistentVolumeClaim: {claimName: {{ quote $model.persistentVolumeClaim }}, readOnly: true}
          {{- else if $model.configMap }}
          configMap: {name: {{ quote $model.configMap }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - {name: state, emptyDir: {}}
        - name: policy
          configMap: {name: {{ include "adrank.name" . | quote }}}
        {{- range $name, $secret := $secrets }}
        {{- if $secret }}
        - name: {{ $name }}
          secret: {secretName: {{ quote $secret }}, defaultMode: 0440}
        {{- end }}
        {{- end }}
