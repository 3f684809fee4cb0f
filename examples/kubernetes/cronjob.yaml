apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly-notes
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      completionMode: Indexed
      completions: 3 # the same as --shards
      parallelism: 3
      backoffLimitPerIndex: 2
      activeDeadlineSeconds: 21600
      podFailurePolicy:
        rules:
          # An eviction uses up no retry.
          - action: Ignore
            onPodConditions: [{type: DisruptionTarget}]
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            fsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: autoclaw
              image: autoclaw # built from the Dockerfile, and pushed where your cluster can pull it
              # The results are named for the Job: a retried pod resumes, and another Job starts anew.
              args: [batch, /tasks/tasks.jsonl, -y, -c, "8", --resume, --shards, "3", -o, "/workspace/results/$(JOB_NAME).jsonl"]
              env:
                - name: JOB_NAME
                  valueFrom:
                    fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/job-name']"}
              envFrom:
                - secretRef: {name: autoclaw}
              resources:
                requests: {cpu: 250m, memory: 128Mi}
                limits: {memory: 512Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: workspace, mountPath: /workspace}
                - {name: tmp, mountPath: /tmp}
                - {name: tasks, mountPath: /tasks, readOnly: true}
          volumes:
            - name: workspace
              persistentVolumeClaim: {claimName: autoclaw-workspace}
            - name: tmp
              emptyDir: {}
            - name: tasks
              configMap: {name: autoclaw-tasks}
