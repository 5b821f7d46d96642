# The default fabric: 8 hosts under 2 leaves and 2 spines, at 100G.
version: 1
topology:
  kind: leaf-spine
  leaves: 2
  spines: 2
  hosts_per_leaf: 4
  link: {rate: 100Gbps, delay: 1us}
