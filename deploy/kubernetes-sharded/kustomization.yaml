# Three shards and a standby, with checkpoints in S3 and no persistent volume.
# Kafka, Redis, the bucket and the Secret are yours to provide: see docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - service-account.yaml
  - disruption-budget.yaml
# components:
#   - ../kubernetes-api
images:
  - name: treeline
    newName: treeline # where you pushed it
    newTag: devel
replicas:
  - name: treeline
    count: 4 # one more than the shards
# The map's name follows its content, so a change of settings replaces the members in turn.
configMapGenerator:
  - name: treeline
    literals:
      - TREELINE_SHARDS=3
      - TREELINE_CHECKPOINT_URL=s3://my-bucket/treeline
      - AWS_REGION=us-east-1
      # - AWS_ENDPOINT_URL=http://seaweedfs:8333
      - TREELINE_KAFKA_BROKERS=kafka:9092
      - TREELINE_KAFKA_TOPICS=edges
      # - TREELINE_KAFKA_SASL_MECHANISM=AWS_MSK_IAM
      - TREELINE_REDIS_URL_FILE=/secrets/redis-url
      - TREELINE_LOG_FORMAT=json
