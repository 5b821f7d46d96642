---
# Anchors, merges, quotes and tags.
topology:
  kind: custom
  hosts: [a, "b"]
  switches:
    - 's'
  links:
    - &first {ends: [a, s], rate: 10Gbps}
    - <<: *first
      ends: [b, !!str s]
hosts: {default: builtin}
sharp: ~
workload:
  - kind: flow
    from: a
    to: b
    size: 10000
...
