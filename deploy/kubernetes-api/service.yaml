# Every member that is ready answers for every node, standbys too.
apiVersion: v1
kind: Service
metadata:
  name: treeline-api
  labels:
    app.kubernetes.io/name: treeline
spec:
  selector:
    app.kubernetes.io/name: treeline
  ports:
    - name: api
      port: 8081
      targetPort: api
