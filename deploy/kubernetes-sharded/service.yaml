# Probes and metrics only. A member that is not ready is listed too, since its metrics matter most then.
apiVersion: v1
kind: Service
metadata:
  name: treeline
  labels:
    app.kubernetes.io/name: treeline
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: treeline
  ports:
    - name: metrics
      port: 9090
      targetPort: metrics
