# This gives the result again: weft run experiment.yaml
version: 1
seed: 7
data_seed: 3
data: uniform
payload: real
topology:
  kind: leaf-spine
  leaves: 2
  spines: 2
  hosts_per_leaf: 2
  link:
    rate: 100Gbps
    delay: 1us
    protocol: ethernet
    flow_control: auto
    buffer: auto
  uplink:
    rate: 200Gbps
    delay: auto
switch:
  buffer: 2MiB
  latency: 300ns
  pfc:
    enabled: true
    priorities: [3]
    alpha: 0.125
    xoff: auto
    resume_offset: 8KiB
    headroom: auto
    watchdog:
      enabled: auto
      detect: auto
      restore: auto
      action: auto
  ecn:
    enabled: true
    kmin: 20KB
    kmax: 200KB
    pmax: 0.2
  lossy_alpha: 1
  scheduling:
    kind: weighted
    weights: []
    strict: [6, 7]
  dscp_map: []
  routing: ecmp
  flowlet_gap: 50us
  flow_table: 4096
  routes: []
  reconvergence: 100us
nic:
  mtu: 1KiB
  cc:
    kind: dcqcn
    parameters: hpcc
    g: auto
    cnp_interval: auto
    decrease_period: auto
    alpha_timer: auto
    rate_timer: 55us
    byte_counter: auto
    fast_recovery_steps: auto
    rai: auto
    rhai: auto
    min_rate: 100Mbps
    clamp_target: auto
  recovery: go-back-n
  reorder_window: auto
  qps: 2
  paths: hashed
  window: auto
  ack_every: 16
  ack_delay: 8us
  timeout: auto
  retries: 7
  rnr_timer: 1
  rnr_retries: 7
  ttl: 64
  dscp: 26
  control_dscp: 48
sharp:
  slots: 64
  chunk: 4KiB
  alu_rate: 51.2Tbps
  groups: 128
  memory: auto
  policy:
    kind: reserved
  trees: 1
  switches: auto
  rebuild_time: 100us
nvls:
  slots: 1024
  chunk: 4KiB
  alu_rate: unlimited
  groups: 128
  memory: auto
  policy:
    kind: reserved
collectives:
  launch_time: 2us
  reduce_rate: unlimited
  channels: 2
  slice: auto
  start_jitter: 0ns
  servers: auto
  stragglers: auto
overrides:
  leaf1:
    ecn:
      kmin: 40KB
hosts: builtin
ports: af_packet
prices:
  port: 694
  transceiver: 199
statistics:
  warm_up: 0ns
  points: 4
workload:
  - kind: flow
    from: h0
    to: h2
    size: 300KB
    duration: auto
    start: 0ns
    priority: 3
    rate: auto
  - kind: incast
    to: h3
    senders: 3
    from: auto
    size: 200KB
    duration: auto
    start: 5us
    priority: 3
    rate: auto
  - kind: file
    path: experiment.inputs/2/flows.csv
    origin: auto
    start: 0ns
    priority: 3
    rate: auto
  - kind: allreduce
    algorithm: sharp
    size: 64KiB
    dtype: bfloat16
    op: sum
    ranks: auto
    placement: listed
    rank_count: auto
    start: 0ns
    priority: 3
    rate: auto
  - kind: allreduce
    algorithm: ring
    size: 64KiB
    dtype: float32
    op: max
    ranks: [h1, h2, h3]
    placement: listed
    rank_count: auto
    start: 0ns
    priority: 3
    rate: auto
faults:
  - at: 10us
    link: [leaf0, spine0]
    node: auto
    state: auto
    loss: auto
    rate: 50Gbps
    corruption: auto
    flap: auto
    drain: auto
    buffer: auto
    pause: auto
  - at: 20us
    link: [leaf0, spine1]
    node: auto
    state: auto
    loss: 0.01
    rate: auto
    corruption: auto
    flap: auto
    drain: auto
    buffer: auto
    pause: auto
