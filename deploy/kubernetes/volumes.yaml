apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: store
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 10Gi }
---
# SQLite needs a disk, not a network share.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: history
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 10Gi }
