{{- $name := .Release.Name }}
{{- $values := .Values }}
{{- if not $values.args }}{{ fail "Set args to what follows diffhub, such as [run, DATA, --group, COLUMN, --out, DIR]." }}{{ end }}
{{- if and (not $values.volume.claimName) (not (contains "://" (join " " $values.args))) }}
{{- fail "The results would be lost with the pod. Set volume.claimName, or give --out a URL such as s3://bucket/out." }}
{{- end }}
{{- range $key, $_ := $values.env }}
{{- if regexMatch "SECRET|TOKEN$|PASSWORD" $key }}{{ fail (printf "Put %s in a Secret, and name that in secrets." $key) }}{{ end }}
{{- end }}
{{- $args := list }}
{{- range $values.args }}{{ $args = append $args (include "diffhub.text" .) }}{{ end }}
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: {{ $name }}
spec:
  job:
    spec:
      restartPolicy: {{ $values.runner.restartPolicy }}
      {{- include "diffhub.pod" (dict "root" . "name" "runner" "size" $values.runner "volume" true "files" true "secrets" true) | nindent 6 }}
          command: [diffhub]
          args: {{ concat $args (list "--scheduler" "$(DASK_SCHEDULER_ADDRESS)") | toJson }}
  cluster:
    spec:
      worker:
        replicas: {{ ternary $values.autoscaling.minimum $values.workers.count $values.autoscaling.enabled }}
        spec:
          {{- include "diffhub.pod" (dict "root" . "name" "worker" "size" $values.workers "volume" $values.volume.onWorkers "files" false "secrets" true) | nindent 10 }}
              command: [dask, worker]
              args:
                - $(DASK_SCHEDULER_ADDRESS)
                - --name=$(DASK_WORKER_NAME)
                - --nthreads={{ include "diffhub.threads" $values.workers.cpus }}
                - --memory-limit={{ include "diffhub.text" $values.workers.memory }}
                - --local-directory=/tmp
                - --no-dashboard
      scheduler:
        spec:
          {{- include "diffhub.pod" (dict "root" . "name" "scheduler" "size" $values.scheduler "volume" false "files" false "secrets" false) | nindent 10 }}
              command: [dask, scheduler]
              ports:
                - {name: tcp-comm, containerPort: 8786, protocol: TCP}
                - {name: http-dashboard, containerPort: 8787, protocol: TCP}
              readinessProbe:
                httpGet: {path: /health, port: http-dashboard}
                periodSeconds: 5
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: {{ $name }}
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}
            - {name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP}
