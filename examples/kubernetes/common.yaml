# What the Job, the CronJob and the workers share.
apiVersion: v1
kind: Secret
metadata:
  name: autoclaw
stringData:
  OPENAI_API_KEY: replace-with-your-key
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: autoclaw-tasks
data:
  tasks.jsonl: |
    {"id": "en", "task": "Write a short release note in English to notes/en.md"}
    {"id": "zh", "task": "Write a short release note in Chinese to notes/zh.md"}
    {"id": "de", "task": "Write a short release note in German to notes/de.md"}
    {"id": "fr", "task": "Write a short release note in French to notes/fr.md"}
    {"id": "ja", "task": "Write a short release note in Japanese to notes/ja.md"}
    {"id": "check", "task": "Check that notes/de.md says what notes/en.md does", "needs": ["en", "de"]}
---
# Results and journals must outlive a pod, so that its successor can resume.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: autoclaw-workspace
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 1Gi
