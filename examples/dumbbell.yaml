# Two racks joined by one slower, longer link, which two flows share.
topology:
  kind: custom
  hosts: [a0, a1, b0, b1]
  switches: [west, east]
  links:
    - {ends: [a0, west]}
    - {ends: [a1, west]}
    - {ends: [b0, east]}
    - {ends: [b1, east]}
    - {ends: [west, east], rate: 40Gbps, delay: 5us}
workload:
  - {kind: flow, from: a0, to: b0, size: 20MB}
  - {kind: flow, from: a1, to: b1, size: 10MB, start: 1ms}
