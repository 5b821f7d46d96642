# Seven hosts write to one. DCQCN keeps the queue short enough that PFC stays quiet.
# Compare: --set nic.cc=none, and then also --set switch.pfc=false
topology:
  kind: leaf-spine
  leaves: 2
  spines: 2
  hosts_per_leaf: 4
  link: {rate: 100Gbps, delay: 1us}
nic:
  cc: dcqcn
workload:
  - {kind: incast, to: h0, senders: 7, size: 20MB}
