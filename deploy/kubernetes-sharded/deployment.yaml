apiVersion: apps/v1
kind: Deployment
metadata:
  name: treeline
spec:
  # A new member must be ready before an old one goes.
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  minReadySeconds: 10
  progressDeadlineSeconds: 3600 # a large graph takes long to load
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
      serviceAccountName: treeline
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
            - secretRef: # AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, where there is no role
                name: treeline-aws
                optional: true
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
        - name: state # only the member's id, which speeds up the restart of its container
          emptyDir: {}
