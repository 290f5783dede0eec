# The Secret "bisectd" gives BISECTD_DATABASE_URL and BISECTD_TOKEN.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bisectd
  namespace: bisectd
spec:
  replicas: 1
  # An old server must stop before a new one migrates the schema.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: bisectd}
  template:
    metadata:
      labels: {app.kubernetes.io/name: bisectd}
    spec:
      serviceAccountName: bisectd
      # A Service named bisectd would otherwise set BISECTD_PORT and the like.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: bisectd
          image: bisectd
          # With no slots, no job's command runs beside the server's own credentials.
          args: [serve, --listen, "0.0.0.0:8420", --public-url, "http://bisectd.bisectd.svc:8420", --slots, "0"]
          envFrom:
            - secretRef: {name: bisectd}
          ports:
            - {name: http, containerPort: 8420}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          # Nothing answers while the schema is migrated, which gets half an hour.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 360
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /var/lib/bisectd}
      # It holds only mirrors of repositories; Postgres holds all that matters.
      volumes:
        - {name: cache, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: bisectd
  namespace: bisectd
spec:
  selector: {app.kubernetes.io/name: bisectd}
  ports:
    - {name: http, port: 8420, targetPort: http}
