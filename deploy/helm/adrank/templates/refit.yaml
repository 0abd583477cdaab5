{{- if .Values.refit.enabled }}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "adrank.metadata" . | nindent 2 }}
spec:
  schedule: {{ quote .Values.refit.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0  # A model that publish refuses would be refused again.
      activeDeadlineSeconds: {{ int .Values.refit.deadlineSeconds }}
      template:
        spec:
          {{- include "adrank.pod" . | nindent 10 }}
          restartPolicy: Never
          initContainers:
            - name: fit
              {{- include "adrank.container" . | nindent 14 }}
              command: [adrank, fit, --out, /tmp/model.bin]
              args:
                {{- range .Values.refit.args }}
                - {{ include "adrank.text" . | quote }}
                {{- end }}
              resources: {{ toJson .Values.refit.resources }}
              volumeMounts:
                - {name: scratch, mountPath: /tmp}
                - {name: logs, mountPath: /logs, readOnly: true}
                - {name: models, mountPath: /models, readOnly: true}
          containers:
            - name: publish
              {{- include "adrank.container" . | nindent 14 }}
              command: [adrank, model, publish, /tmp/model.bin, --to, /models/model.bin]
              resources: {{ toJson .Values.refit.resources }}
              volumeMounts:
                - {name: scratch, mountPath: /tmp}
                - {name: models, mountPath: /models}
          volumes:
            - {name: scratch, emptyDir: {}}
            - name: logs
              persistentVolumeClaim:
                claimName: {{ required "refit needs refit.logsPersistentVolumeClaim" .Values.refit.logsPersistentVolumeClaim | quote }}
                readOnly: true
            - name: models
              persistentVolumeClaim:
                claimName: {{ required "refit needs model.persistentVolumeClaim" .Values.model.persistentVolumeClaim | quote }}
{{- end }}
