apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: treeline
spec:
  serviceName: treeline
  replicas: 2
  # An update then waits until every member is ready. Under Parallel it would delete the only one that is.
  podManagementPolicy: OrderedReady
  minReadySeconds: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: treeline
  template:
    metadata:
      labels:
        app.kubernetes.io/name: treeline
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60 # for the last window and a checkpoint
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: treeline
      containers:
        - name: treeline
          image: treeline
          args: [run]
          envFrom:
            - configMapRef:
                name: treeline
          env:
            - name: TREELINE_STATE_DIR
              value: /state
            # With no limit on the processor, the default would be all of the host's cores.
            - name: TREELINE_WORKERS
              valueFrom:
                resourceFieldRef:
                  resource: requests.cpu
            # The page keeps its default, the pod's loopback address, which `kubectl port-forward` reaches.
            - name: TREELINE_METRICS_ADDR
              value: ":9090"
          ports:
            - name: metrics
              containerPort: 9090
          # It listens before it loads anything, and /healthz ignores Kafka and Redis, so no outage restarts it.
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: "2"
              memory: 4Gi
            limits:
              memory: 4Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: state
              mountPath: /state
            - name: secrets
              mountPath: /secrets
              readOnly: true
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: secrets
          secret:
            secretName: treeline
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
