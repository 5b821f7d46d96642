# 8 hosts on one switch, at 100G.
version: 1
topology:
  kind: star
  hosts: 8
  link: {rate: 100Gbps, delay: 1us}
