# A standing Weft fabric, as `weft compose` prints it.
#   docker compose up -d
#   docker compose exec control weft status
#   docker compose down -v
# A missing image is built from Weft's sources: the parent folder, or else set WEFT_SOURCE.
x-container: &container
  image: ${WEFT_IMAGE:-localhost/weft:0.1.0}
  pull_policy: never
  init: true
  stop_grace_period: 1s
  cap_drop: ["ALL"]
  security_opt: ["no-new-privileges:true"]
  volumes: ["sockets:/run/weft/weft"]
x-host: &host
  <<: *container
  network_mode: none
  depends_on: ["control"]
  cap_add: ["NET_ADMIN", "NET_RAW", "SETGID"]
  devices: ["/dev/net/tun:/dev/net/tun"]
  extra_hosts: &names
    - "h0:10.0.0.1"
    - "h1:10.0.0.2"
    - "h2:10.0.0.3"
    - "h3:10.0.0.4"
    - "h4:10.0.0.5"
    - "h5:10.0.0.6"
    - "h6:10.0.0.7"
    - "h7:10.0.0.8"
    - "leaf0:10.0.0.9"
    - "leaf1:10.0.0.10"
    - "spine0:10.0.0.11"
    - "spine1:10.0.0.12"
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
    hostname: control
    command: ["weft", "serve", "--name=weft", "--metrics=0.0.0.0:9477"]
    environment:
      WEFT_EXPERIMENT: |
        version: 1
        topology:
          kind: leaf-spine
          leaves: 2
          spines: 2
          hosts_per_leaf: 4
          link:
            rate: 100Gbps
            delay: 1us
    cap_add: ["NET_ADMIN"]
    ports:
      - "127.0.0.1:${WEFT_METRICS_PORT:-}:9477"
    healthcheck:
      test: ["CMD", "weft", "status", "--name=weft"]
      interval: 10s
      timeout: 10s
      retries: 2
      start_period: 84s
    labels:
      weft.fabric: "weft"
      weft.role: "control"
  "h0":
    <<: *host
    hostname: "h0"
    environment:
      LD_PRELOAD: "/usr/local/lib/weft/bin/libweft-verbs.so"
      WEFT_FABRIC: "/run/weft/weft"
      WEFT_HOST: "h0"
    command: ["weft-hostagent", "--join", "/run/weft/weft", "--node", "h0"]
    labels: {weft.fabric: "weft", weft.role: "host", weft.node: "h0"}
  "h1":
    <<: *host
    hostname: "h1"
    environment:
      LD_PRELOAD: "/usr/local/lib/weft/bin/libweft-verbs.so"
      WEFT_FABRIC: "/run/weft/weft"
      WEFT_HOST: "h1"
    command: ["weft-hostagent", "--join", "/run/weft/weft", "--node", "h1"]
    labels: {weft.fabric: "weft", weft.role: "host", weft.node: "h1"}
  "h2":
    <<: *host
    hostname: "h2"
    environment:
      LD_PRELOAD: "/usr/local/lib/weft/bin/libweft-verbs.so"
      WEFT_FABRIC: "/run/weft/weft"
      WEFT_HOST: "h2"
    command: ["weft-hostagent", "--join", "/run/weft/weft", "--node", "h2"]
    labels: {weft.fabric: "weft", weft.role: "host", weft.node: "h2"}
  "h3":
    <<: *host
    hostname: "h3"
    environment:
      LD_PRELOAD: "/usr/local/lib/weft/bin/libweft-verbs.so"
      WEFT_FABRIC: "/run/weft/weft"
      WEFT_HOST: "h3"
    command: ["weft-hostagent", "--join", "/run/weft/weft", "--node", "h3"]
    labels: {weft.fabric: "weft", weft.role: "host", weft.node: "h3"}
  "h4":
    <<: *host
    hostname: "h4"
    environment:
      LD_PRELOAD: "/usr/local/lib/weft/bin/libweft-verbs.so"
      WEFT_FABRIC: "/run/weft/weft"
      WEFT_HOST: "h4"
    command: ["weft-hostagent", "--join", "/run/weft/weft", "--node", "h4"]
    labels: {weft.fabric: "weft", weft.role: "host", weft.node: "h4"}
  "h5":
    <<: *host
    hostname: "h5"
    environment:
      LD_PRELOAD: "/usr/local/lib/weft/bin/libweft-verbs.so"
      WEFT_FABRIC: "/run/weft/weft"
      WEFT_HOST: "h5"
    command: ["weft-hostagent", "--join", "/run/weft/weft", "--node", "h5"]
    labels: {weft.fabric: "weft", weft.role: "host", weft.node: "h5"}
  "h6":
    <<: *host
    hostname: "h6"
    environment:
      LD_PRELOAD: "/usr/local/lib/weft/bin/libweft-verbs.so"
      WEFT_FABRIC: "/run/weft/weft"
      WEFT_HOST: "h6"
    command: ["weft-hostagent", "--join", "/run/weft/weft", "--node", "h6"]
    labels: {weft.fabric: "weft", weft.role: "host", weft.node: "h6"}
  "h7":
    <<: *host
    hostname: "h7"
    environment:
      LD_PRELOAD: "/usr/local/lib/weft/bin/libweft-verbs.so"
      WEFT_FABRIC: "/run/weft/weft"
      WEFT_HOST: "h7"
    command: ["weft-hostagent", "--join", "/run/weft/weft", "--node", "h7"]
    labels: {weft.fabric: "weft", weft.role: "host", weft.node: "h7"}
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
  "spine1":
    <<: *switch
    hostname: "spine1"
    command: ["weft-switchd", "--join", "/run/weft/weft", "--node", "spine1"]
    labels: {weft.fabric: "weft", weft.role: "switch", weft.node: "spine1"}
volumes:
  sockets:
    labels:
      weft.fabric: "weft"
networks:
  default:
    labels:
      weft.fabric: "weft"
