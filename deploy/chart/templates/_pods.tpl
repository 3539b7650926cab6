{{/* A value as text. Helm reads the numbers in a file as floats, and would write 20270105 as 2.0270105e+07. */}}
{{- define "diffhub.text" -}}
{{- if not (kindIs "float64" .) }}{{ . }}
{{- else if lt (maxf . (mulf . -1)) 9007199254740992.0 }}{{ toJson . }}
{{- else }}{{ fail (printf "Put the number %v in quotes, or it loses its last digits." .) }}
{{- end }}
{{- end }}

{{/* A thread for each CPU or part of one, whether that is written 0.5 or 500m. */}}
{{- define "diffhub.threads" -}}
{{- $cpus := toString . -}}
{{- max 1 (ceil (divf (trimSuffix "m" $cpus) (ternary 1000 1 (hasSuffix "m" $cpus)))) -}}
{{- end }}

{{/* One pod's spec, up to its container's command. Takes the root context, a size, and what it may reach. */}}
{{- define "diffhub.pod" -}}
{{- $values := .root.Values -}}
{{- $volume := and .volume $values.volume.claimName -}}
{{- $files := and .files $values.files -}}
automountServiceAccountToken: false
{{- /* Dask would read the variables of a service named dask-... as its settings. */}}
enableServiceLinks: false
{{- if and .secrets $values.serviceAccountName }}
serviceAccountName: {{ quote $values.serviceAccountName }}
{{- end }}
imagePullSecrets: {{ toJson $values.imagePullSecrets }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: {{ int64 $values.runAsUser }}
  supplementalGroups: {{ toJson $values.supplementalGroups }}
  {{- if and $volume $values.volume.fsGroup }}
  fsGroup: {{ int64 $values.volume.fsGroup }}
  fsGroupChangePolicy: OnRootMismatch
  {{- end }}
  seccompProfile: {type: RuntimeDefault}
volumes:
  - {name: tmp, emptyDir: {}}
  {{- if $volume }}
  - {name: data, persistentVolumeClaim: {claimName: {{ quote $volume }}}}
  {{- end }}
  {{- if $files }}
  - {name: config, configMap: {name: {{ .root.Release.Name }}-files}}
  {{- end }}
containers:
  - name: {{ .name }}
    image: {{ required "Set image to one built from deploy/Dockerfile." $values.image | quote }}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    resources:
      requests: {cpu: {{ quote .size.cpus }}, memory: {{ include "diffhub.text" .size.memory | quote }}}
      limits: {memory: {{ include "diffhub.text" .size.memory | quote }}}
    volumeMounts:
      - {name: tmp, mountPath: /tmp}
      {{- if $volume }}
      - {name: data, mountPath: /data}
      {{- end }}
      {{- if $files }}
      - {name: config, mountPath: /config}
      {{- end }}
    env:
      {{- /* The scheduler's pod may have to wait for a node and for its image. */}}
      {{- range $name, $value := merge (deepCopy $values.env) (dict "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT" (ternary "600s" "60s" .files)) }}
      - {name: {{ quote $name }}, value: {{ include "diffhub.text" $value | quote }}}
      {{- end }}
    {{- if and .secrets $values.secrets }}
    envFrom:
      {{- range $values.secrets }}
      - secretRef: {name: {{ quote . }}}
      {{- end }}
    {{- end }}
{{- end }}
