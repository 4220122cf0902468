# What all five share is in every-service.yaml. KEDA sets the workers' replicas.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/component: gateway }
  template:
    metadata:
      labels: { app.kubernetes.io/component: gateway }
    spec:
      containers:
        - name: livegate
          args: [gateway]
          env:
            - { name: LIVEGATE_KAFKA__USERNAME, value: livegate-gateway }
            - name: LIVEGATE_KAFKA__PASSWORD
              valueFrom:
                secretKeyRef: { name: livegate-passwords, key: gateway }
            - { name: LIVEGATE_GATEWAY__GROUP, value: kubernetes }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { cpu: "2", memory: 2Gi }
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: spectrum
spec:
  selector:
    matchLabels: { app.kubernetes.io/component: spectrum }
  template:
    metadata:
      labels: { app.kubernetes.io/component: spectrum }
    spec:
      containers:
        - name: livegate
          args: [spectrum]
          env:
            - { name: LIVEGATE_KAFKA__USERNAME, value: livegate-spectrum }
            - name: LIVEGATE_KAFKA__PASSWORD
              valueFrom:
                secretKeyRef: { name: livegate-passwords, key: spectrum }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { cpu: "2", memory: 1536Mi }
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: encoder
spec:
  selector:
    matchLabels: { app.kubernetes.io/component: encoder }
  template:
    metadata:
      labels: { app.kubernetes.io/component: encoder }
    spec:
      containers:
        - name: livegate
          args: [encoder]
          env:
            - { name: LIVEGATE_KAFKA__USERNAME, value: livegate-encoder }
            - name: LIVEGATE_KAFKA__PASSWORD
              valueFrom:
                secretKeyRef: { name: livegate-passwords, key: encoder }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { cpu: "2", memory: 1536Mi }
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scorer
spec:
  selector:
    matchLabels: { app.kubernetes.io/component: scorer }
  template:
    metadata:
      labels: { app.kubernetes.io/component: scorer }
    spec:
      containers:
        - name: livegate
          args: [scorer]
          env:
            - { name: LIVEGATE_KAFKA__USERNAME, value: livegate-scorer }
            - name: LIVEGATE_KAFKA__PASSWORD
              valueFrom:
                secretKeyRef: { name: livegate-passwords, key: scorer }
            - name: LIVEGATE_REDIS__PASSWORD
              valueFrom:
                secretKeyRef: { name: livegate-passwords, key: redis }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { cpu: "2", memory: 1Gi }
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bridge
spec:
  replicas: 1 # more need PostgreSQL in place of the history volume
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/component: bridge }
  template:
    metadata:
      labels: { app.kubernetes.io/component: bridge }
    spec:
      containers:
        - name: livegate
          args: [bridge]
          env:
            - { name: LIVEGATE_KAFKA__USERNAME, value: livegate-bridge }
            - name: LIVEGATE_KAFKA__PASSWORD
              valueFrom:
                secretKeyRef: { name: livegate-passwords, key: bridge }
            - name: LIVEGATE_REDIS__PASSWORD
              valueFrom:
                secretKeyRef: { name: livegate-passwords, key: redis }
            - { name: LIVEGATE_BRIDGE__HOST, value: 0.0.0.0 }
            - { name: LIVEGATE_PILOT__FOLDER, value: /var/lib/livegate-history }
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { cpu: "2", memory: 2Gi }
          ports:
            - { name: api, containerPort: 8080 }
          readinessProbe: # without Kafka it must still be reached, to answer `undecided`
            tcpSocket: { port: api }
          volumeMounts:
            - { name: history, mountPath: /var/lib/livegate-history }
      volumes:
        - name: history
          persistentVolumeClaim: { claimName: history }
---
apiVersion: v1
kind: Service
metadata:
  name: bridge
spec:
  selector: { app.kubernetes.io/component: bridge }
  ports:
    - { name: api, port: 8080, targetPort: api }
