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
    - "h8:10.0.0.9"
    - "h9:10.0.0.10"
    - "h10:10.0.0.11"
    - "h11:10.0.0.12"
    - "h12:10.0.0.13"
    - "h13:10.0.0.14"
    - "h14:10.0.0.15"
    - "h15:10.0.0.16"
    - "s0-nvswitch:10.0.0.17"
    - "s1-nvswitch:10.0.0.18"
    - "s2-nvswitch:10.0.0.19"
    - "s3-nvswitch:10.0.0.20"
    - "rail0:10.0.0.21"
    - "rail1:10.0.0.22"
    - "rail2:10.0.0.23"
    - "rail3:10.0.0.24"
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
          kind: rail-only
          servers: 4
          rails: 4
          link:
            rate: 100Gbps
            delay: 1us
          scale_up:
            rate: 900Gbps
            delay: 250ns
    cap_add: ["NET_ADMIN"]
    ports:
      - "127.0.0.1:${WEFT_METRICS_PORT:-}:9477"
    healthcheck:
      test: ["CMD", "weft", "status", "--name=weft"]
      interval: 10s
      timeout: 10s
      retries: 2
      start_period: 108s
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
  "h8":
    <<: *host
    hostname: "h8"
    environment:
      LD_PRELOAD: "/usr/local/lib/weft/bin/libweft-verbs.so"
      WEFT_FABRIC: "/run/weft/weft"
      WEFT_HOST: "h8"
    command: ["weft-hostagent", "--join", "/run/weft/weft", "--node", "h8"]
    labels: {weft.fabric: "weft", weft.role: "host", weft.node: "h8"}
  "h9":
    <<: *host
    hostname: "h9"
    environment:
      LD_PRELOAD: "/usr/local/lib/weft/bin/libweft-verbs.so"
      WEFT_FABRIC: "/run/weft/weft"
      WEFT_HOST: "h9"
    command: ["weft-hostagent", "--join", "/run/weft/weft", "--node", "h9"]
    labels: {weft.fabric: "weft", weft.role: "host", weft.node: "h9"}
  "h10":
    <<: *host
    hostname: "h10"
    environment:
      LD_PRELOAD: "/usr/local/lib/weft/bin/libweft-verbs.so"
      WEFT_FABRIC: "/run/weft/weft"
      WEFT_HOST: "h10"
    command: ["weft-hostagent", "--join", "/run/weft/weft", "--node", "h10"]
    labels: {weft.fabric: "weft", weft.role: "host", weft.node: "h10"}
  "h11":
    <<: *host
    hostname: "h11"
    environment:
      LD_PRELOAD: "/usr/local/lib/weft/bin/libweft-verbs.so"
      WEFT_FABRIC: "/run/weft/weft"
      WEFT_HOST: "h11"
    command: ["weft-hostagent", "--join", "/run/weft/weft", "--node", "h11"]
    labels: {weft.fabric: "weft", weft.role: "host", weft.node: "h11"}
  "h12":
    <<: *host
    hostname: "h12"
    environment:
      LD_PRELOAD: "/usr/local/lib/weft/bin/libweft-verbs.so"
      WEFT_FABRIC: "/run/weft/weft"
      WEFT_HOST: "h12"
    command: ["weft-hostagent", "--join", "/run/weft/weft", "--node", "h12"]
    labels: {weft.fabric: "weft", weft.role: "host", weft.node: "h12"}
  "h13":
    <<: *host
    hostname: "h13"
    environment:
      LD_PRELOAD: "/usr/local/lib/weft/bin/libweft-verbs.so"
      WEFT_FABRIC: "/run/weft/weft"
      WEFT_HOST: "h13"
    command: ["weft-hostagent", "--join", "/run/weft/weft", "--node", "h13"]
    labels: {weft.fabric: "weft", weft.role: "host", weft.node: "h13"}
  "h14":
    <<: *host
    hostname: "h14"
    environment:
      LD_PRELOAD: "/usr/local/lib/weft/bin/libweft-verbs.so"
      WEFT_FABRIC: "/run/weft/weft"
      WEFT_HOST: "h14"
    command: ["weft-hostagent", "--join", "/run/weft/weft", "--node", "h14"]
    labels: {weft.fabric: "weft", weft.role: "host", weft.node: "h14"}
  "h15":
    <<: *host
    hostname: "h15"
    environment:
      LD_PRELOAD: "/usr/local/lib/weft/bin/libweft-verbs.so"
      WEFT_FABRIC: "/run/weft/weft"
      WEFT_HOST: "h15"
    command: ["weft-hostagent", "--join", "/run/weft/weft", "--node", "h15"]
    labels: {weft.fabric: "weft", weft.role: "host", weft.node: "h15"}
  "s0-nvswitch":
    <<: *switch
    hostname: "s0-nvswitch"
    command: ["weft-switchd", "--join", "/run/weft/weft", "--node", "s0-nvswitch"]
    labels: {weft.fabric: "weft", weft.role: "switch", weft.node: "s0-nvswitch"}
  "s1-nvswitch":
    <<: *switch
    hostname: "s1-nvswitch"
    command: ["weft-switchd", "--join", "/run/weft/weft", "--node", "s1-nvswitch"]
    labels: {weft.fabric: "weft", weft.role: "switch", weft.node: "s1-nvswitch"}
  "s2-nvswitch":
    <<: *switch
    hostname: "s2-nvswitch"
    command: ["weft-switchd", "--join", "/run/weft/weft", "--node", "s2-nvswitch"]
    labels: {weft.fabric: "weft", weft.role: "switch", weft.node: "s2-nvswitch"}
  "s3-nvswitch":
    <<: *switch
    hostname: "s3-nvswitch"
    command: ["weft-switchd", "--join", "/run/weft/weft", "--node", "s3-nvswitch"]
    labels: {weft.fabric: "weft", weft.role: "switch", weft.node: "s3-nvswitch"}
  "rail0":
    <<: *switch
    hostname: "rail0"
    command: ["weft-switchd", "--join", "/run/weft/weft", "--node", "rail0"]
    labels: {weft.fabric: "weft", weft.role: "switch", weft.node: "rail0"}
  "rail1":
    <<: *switch
    hostname: "rail1"
    command: ["weft-switchd", "--join", "/run/weft/weft", "--node", "rail1"]
    labels: {weft.fabric: "weft", weft.role: "switch", weft.node: "rail1"}
  "rail2":
    <<: *switch
    hostname: "rail2"
    command: ["weft-switchd", "--join", "/run/weft/weft", "--node", "rail2"]
    labels: {weft.fabric: "weft", weft.role: "switch", weft.node: "rail2"}
  "rail3":
    <<: *switch
    hostname: "rail3"
    command: ["weft-switchd", "--join", "/run/weft/weft", "--node", "rail3"]
    labels: {weft.fabric: "weft", weft.role: "switch", weft.node: "rail3"}
volumes:
  sockets:
    labels:
      weft.fabric: "weft"
networks:
  default:
    labels:
      weft.fabric: "weft"
