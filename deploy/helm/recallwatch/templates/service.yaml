apiVersion: v1
kind: Service
metadata:
  {{- include "recallwatch.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "recallwatch.selector" . | nindent 4 }}
  ports:
    - name: web
      port: 21937
      targetPort: web
