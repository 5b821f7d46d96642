version: 1
seed: 7
topology:
  kind: leaf-spine
  leaves: 2
  spines: 2
  hosts_per_leaf: 2
  link: {rate: 100Gbps, delay: 1us}
switch:
  buffer: 32MiB
  pfc: {priorities: [3, 4], alpha: 1/8}
  ecn: {kmin: 100KB, kmax: 400KB, pmax: 0.2}
overrides:
  spine0: {ecn: false}
nic: {mtu: 4096, cc: {kind: dcqcn, rate_timer: 55us}}
workload:
  - {kind: incast, to: h0, senders: 3, size: 200KB, start: 10us}
  - {kind: poisson, sizes: [[1KB, 0], [10KB, 100]], load: 0.1, duration: 20us}
  - {kind: allreduce, algorithm: sharp, size: 64KiB, dtype: bfloat16}
faults:
  - {at: 20us, link: [leaf0, spine1], rate: 50Gbps}
