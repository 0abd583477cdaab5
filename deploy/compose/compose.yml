# adrank with Prometheus and Grafana on one machine. MODEL_FOLDER holds model.bin:
#   MODEL_FOLDER=$PWD/models docker compose -f deploy/compose/compose.yml up --build
name: adrank

services:
  adrank:
    build: ../..
    # Every port is published on loopback only, so the network of these three is the trusted one.
    command:
      - --model=/models/model.bin
      - --state-dir=/var/lib/adrank-server
      - --listen=0.0.0.0:50051
      - --trusted-network
      - --metrics-listen=0.0.0.0:9464
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 20s
    ports: ['127.0.0.1:50051:50051']
    volumes:
      # The folder and not the file, or the container would never see a new model.
      - '${MODEL_FOLDER:?set it to the folder that holds model.bin}:/models:ro'
      - state:/var/lib/adrank-server

  prometheus:
    image: prom/prometheus:v2.53.0
    ports: ['127.0.0.1:9090:9090']
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/rules.yml:/etc/prometheus/rules.yml:ro

  grafana:
    image: grafana/grafana:11.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: 'true'
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: 'true'
    ports: ['127.0.0.1:3000:3000']
    volumes:
      - ./grafana-datasource.yml:/etc/grafana/provisioning/datasources/adrank.yml:ro
      - ./grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/adrank.yml:ro
      - ../grafana:/dashboards:ro

volumes:
  state:
