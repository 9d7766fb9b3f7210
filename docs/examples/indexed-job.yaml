# Shares the catalogue among four pods. Afterwards, judge the whole with
#   applysim report /reports/shard-*.json
apiVersion: batch/v1
kind: Job
metadata:
  name: conformance
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 1
  # Status 1 is for the merged report to judge: the shard is not run again, and the others go on.
  podFailurePolicy:
    rules:
      - action: FailIndex
        onExitCodes: {operator: In, values: [1]}
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: shard
          # Your own image, holding applysim and the tool under test.
          image: images.example/conformance:1
          command: [applysim, run, --subject, /ci/deployer.subject.yaml]
          args: [--shard, job/4, --report, json=/reports/shard-$(INDEX).json]
          env:
            - name: INDEX
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          volumeMounts:
            - {name: reports, mountPath: /reports}
      volumes:
        - name: reports
          persistentVolumeClaim: {claimName: conformance-reports}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: conformance-reports
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 1Gi}
