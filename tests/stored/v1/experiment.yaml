version: 1
seed: 7
data_seed: 3
topology:
  kind: leaf-spine
  leaves: 2
  spines: 2
  hosts_per_leaf: 2
  link: {rate: 100Gbps, delay: 1us}
  uplink: {rate: 200G}
switch:
  buffer: 2MiB
  latency: 300ns
  pfc: true
  ecn: {kmin: 20KB, kmax: 200KB, pmax: 20%}
nic: {mtu: 1024, cc: {kind: dcqcn, rate_timer: 55us}, recovery: go-back-n, qps: 2}
sharp: {slots: 64}
collectives: {launch_time: 2us, channels: 2}
overrides:
  leaf1: {ecn: {kmin: 40KB}}
statistics: {points: 4}
workload:
  - {kind: flow, from: h0, to: h2, size: 300KB}
  - {kind: incast, to: h3, senders: 3, size: 200KB, start: 5us}
  - {kind: file, path: flows.csv}
  - {kind: allreduce, algorithm: sharp, size: 64KiB, dtype: bfloat16}
  - {kind: allreduce, algorithm: ring, size: 64KiB, op: max, ranks: [h1, h2, h3]}
faults:
  - {at: 10us, link: [leaf0, spine0], rate: 50Gbps}
  - {at: 20us, link: [leaf0, spine1], loss: 0.01}
