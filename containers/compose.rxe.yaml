# A standing Weft fabric, as `weft compose` prints it.
#   docker compose up -d
#   docker compose exec control weft status
#   docker compose down -v
# A missing image is built from Weft's sources: the parent folder, or else set WEFT_SOURCE.
x-container: &container
  image: ${WEFT_RXE_IMAGE:-localhost/weft-rxe:0.1.0}
  pull_policy: never
  init: true
  stop_grace_period: 1s
  cap_drop: ["ALL"]
  security_opt: ["no-new-privileges:true"]
  volumes: ["sockets:/run/weft/weft"]
x-rxe-host: &rxe-host
  <<: *container
  network_mode: none
  depends_on: ["control"]
  cap_add: ["NET_ADMIN", "NET_RAW"]
  extra_hosts: &names
    - "h0:10.0.0.1"
    - "h1:10.0.0.2"
    - "leaf0:10.0.0.3"
    - "leaf1:10.0.0.4"
    - "spine0:10.0.0.5"
  devices: ["${WEFT_KVM:-/dev/null}:/dev/kvm"]
x-switch: &switch
  <<: *container
  network_mode: none
  depends_on: ["control"]
  cap_add: ["NET_ADMIN", "NET_RAW"]
  extra_hosts: *names
services:
  control:
    <<: *container
    build:
      context: ${WEFT_SOURCE:-..}
      dockerfile: containers/Dockerfile
      args:
        BASE_IMAGE: ${WEFT_BASE_IMAGE:-debian:12-slim}
        BUILD_IMAGE: ${WEFT_BUILD_IMAGE:-}
        RXE: "yes"
    hostname: control
    command: ["weft", "serve", "--name=weft", "--metrics=0.0.0.0:9477"]
    environment:
      WEFT_EXPERIMENT: |
        topology:
          kind: leaf-spine
          leaves: 2
          spines: 1
          hosts_per_leaf: 1
        hosts: rxe
        workload:
          - kind: allreduce
            algorithm: sharp
            size: 1MiB
    cap_add: ["NET_ADMIN"]
    ports:
      - "127.0.0.1:${WEFT_METRICS_PORT:-}:9477"
    healthcheck:
      test: ["CMD", "weft", "status", "--name=weft"]
      interval: 10s
      timeout: 10s
      retries: 2
      start_period: 190s
    labels:
      weft.fabric: "weft"
      weft.role: "control"
  "h0":
    <<: *rxe-host
    hostname: "h0"
    environment:
      LD_PRELOAD: "/usr/local/lib/weft/bin/libweft-rxe.so"
      WEFT_FABRIC: "/run/weft/weft"
      WEFT_HOST: "h0"
      WEFT_RXE_NODE: "h0"
    command: ["weft-hostagent", "--join", "/run/weft/weft", "--node", "h0"]
    labels: {weft.fabric: "weft", weft.role: "host", weft.node: "h0"}
  "h1":
    <<: *rxe-host
    hostname: "h1"
    environment:
      LD_PRELOAD: "/usr/local/lib/weft/bin/libweft-rxe.so"
      WEFT_FABRIC: "/run/weft/weft"
      WEFT_HOST: "h1"
      WEFT_RXE_NODE: "h1"
    command: ["weft-hostagent", "--join", "/run/weft/weft", "--node", "h1"]
    labels: {weft.fabric: "weft", weft.role: "host", weft.node: "h1"}
  "leaf0":
    <<: *switch
    hostname: "leaf0"
    command: ["weft-switchd", "--join", "/run/weft/weft", "--node", "leaf0"]
    labels: {weft.fabric: "weft", weft.role: "switch", weft.node: "leaf0"}
  "leaf1":
    <<: *switch
    hostname: "leaf1"
    command: ["weft-switchd", "--join", "/run/weft/weft", "--node", "leaf1"]
    labels: {weft.fabric: "weft", weft.role: "switch", weft.node: "leaf1"}
  "spine0":
    <<: *switch
    hostname: "spine0"
    command: ["weft-switchd", "--join", "/run/weft/weft", "--node", "spine0"]
    labels: {weft.fabric: "weft", weft.role: "switch", weft.node: "spine0"}
volumes:
  sockets:
    labels:
      weft.fabric: "weft"
networks:
  default:
    labels:
      weft.fabric: "weft"
