name: lab
topology:
  defaults: {kind: linux}
  kinds:
    nokia_srlinux: {image: "srlinux:${TAG:=latest}"}
  nodes:
    leaf: {kind: nokia_srlinux}
    a: {}
    b: {image: alpine}
    card: {network-mode: "container:leaf"}
  links:
    - endpoints: ["a:eth1", "leaf:e1-1"]
    - endpoints: [{node: b, interface: eth1}, {node: card, interface: e1-2}]
    - endpoints: ["leaf:e1-3", "host:out"]
