# A leader and a standby. Kafka, Redis and the Secret are yours to provide: see docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - statefulset.yaml
  - service.yaml
  - disruption-budget.yaml
# components:
#   - ../kubernetes-api
images:
  - name: treeline
    newName: treeline # where you pushed it
    newTag: devel
# The map's name follows its content, so a change of settings restarts the members in turn.
configMapGenerator:
  - name: treeline
    literals:
      - TREELINE_KAFKA_BROKERS=kafka:9092
      - TREELINE_KAFKA_TOPICS=edges
      - TREELINE_REDIS_URL_FILE=/secrets/redis-url
      - TREELINE_LOG_FORMAT=json
      # - TREELINE_KAFKA_TLS=true
      # - TREELINE_KAFKA_SASL_MECHANISM=SCRAM-SHA-512
      # - TREELINE_KAFKA_SASL_USERNAME=treeline
      # - TREELINE_KAFKA_SASL_PASSWORD_FILE=/secrets/kafka-password
