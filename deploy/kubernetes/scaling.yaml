# Workers commit once a second, and not past an open attempt, so even a healthy one lags by a second or two of its
# records; an overloaded one refuses attempts, and lags little more. So each threshold is about what one copy should
# handle in a second and a half. Two copies let one take over from the other; more than the partitions would idle.
# `version` is that of the protocol: Kafka 4 no longer speaks KEDA's default.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: kafka
spec:
  env: # KEDA signs in as the worker that it scales
    - { parameter: username, name: LIVEGATE_KAFKA__USERNAME }
    - { parameter: password, name: LIVEGATE_KAFKA__PASSWORD }
  secretTargetRef:
    - { parameter: ca, name: livegate-site, key: kafka-ca.pem }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: spectrum
spec:
  scaleTargetRef: { name: spectrum }
  minReplicaCount: 2
  maxReplicaCount: 12
  triggers:
    - type: kafka
      authenticationRef: { name: kafka }
      metadata:
        bootstrapServersFromEnv: LIVEGATE_KAFKA__SERVERS
        consumerGroup: livegate.spectrum
        topic: livegate.frames
        lagThreshold: "300"
        offsetResetPolicy: earliest
        sasl: scram_sha512
        tls: enable
        version: 2.8.0
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: encoder
spec:
  scaleTargetRef: { name: encoder }
  minReplicaCount: 2
  maxReplicaCount: 12
  triggers:
    - type: kafka
      authenticationRef: { name: kafka }
      metadata:
        bootstrapServersFromEnv: LIVEGATE_KAFKA__SERVERS
        consumerGroup: livegate.encoder
        topic: livegate.spectra
        lagThreshold: "30"
        offsetResetPolicy: earliest
        sasl: scram_sha512
        tls: enable
        version: 2.8.0
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: scorer
spec:
  scaleTargetRef: { name: scorer }
  minReplicaCount: 2
  maxReplicaCount: 12
  triggers:
    - type: kafka
      authenticationRef: { name: kafka }
      metadata:
        bootstrapServersFromEnv: LIVEGATE_KAFKA__SERVERS
        consumerGroup: livegate.scorer
        topic: livegate.encodings
        lagThreshold: "150"
        offsetResetPolicy: earliest
        sasl: scram_sha512
        tls: enable
        version: 2.8.0
