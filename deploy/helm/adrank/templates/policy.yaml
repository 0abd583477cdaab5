apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "adrank.metadata" . | nindent 2 }}
data:
  policy.json: {{ toJson .Values.policy | quote }}
