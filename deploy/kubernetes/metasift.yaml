# Three replicas that share an existing Kafka topic, each with a store of its own.
# Set the image and the Kafka values below, then:
#   kubectl create secret generic metasift \
#     --from-literal=http-token="$(openssl rand -hex 24)" --from-file=kafka-password
#   kubectl apply -f deploy/kubernetes/metasift.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: metasift
data:
  metasift.toml: |
    [http]
    token_file = "/etc/metasift/secrets/http-token"

    [kafka]
    bootstrap_servers = ["kafka:9093"]
    group = "metasift"
    input_topic = "messages"
    feedback_topic = "feedback"
    output_topic = "decisions"
    dead_letter_topic = "dead-letters"
    security_protocol = "SASL_SSL"
    sasl_mechanism = "SCRAM-SHA-512"
    sasl_username = "metasift"
    sasl_password_file = "/etc/metasift/secrets/kafka-password"
---
apiVersion: v1
kind: Service
metadata:
  name: metasift
spec:
  clusterIP: None  # each replica has a name of its own, such as metasift-0.metasift
  publishNotReadyAddresses: true  # an unready replica must still be scraped
  selector: {app.kubernetes.io/name: metasift}
  ports:
    - {name: http, port: 8470, targetPort: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: metasift
spec:
  serviceName: metasift
  replicas: 3  # replicas beyond the input topic's partitions stand by
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: metasift}
  template:
    metadata:
      labels: {app.kubernetes.io/name: metasift}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch  # or each start opens the store's files to the group
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: metasift
          image: metasift:0.3.0  # built from the Dockerfile, and pushed where the cluster can pull it
          args: [run, --config, /etc/metasift/settings/metasift.toml]
          ports:
            - {name: http, containerPort: 8470}
          # A broker outage fails readiness only; a restart would not help.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: settings, mountPath: /etc/metasift/settings, readOnly: true}
            - {name: secrets, mountPath: /etc/metasift/secrets, readOnly: true}
      volumes:
        - name: settings
          configMap: {name: metasift}
        - name: secrets
          secret: {secretName: metasift, defaultMode: 288}  # 0440
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]  # block storage: SQLite must not be on a network file system
        resources:
          requests: {storage: 20Gi}
