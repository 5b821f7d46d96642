# 16 hosts under three tiers of 4-port switches, at 100G.
version: 1
topology:
  kind: fat-tree
  k: 4
  link: {rate: 100Gbps, delay: 1us}
