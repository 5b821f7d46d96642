# An in-network all-reduce beside an incast, with a small buffer and a lossy link: pauses, marks
# and resent packets in one run. --on netns gives the same numbers.
topology:
  kind: leaf-spine
switch:
  buffer: 2MiB
  ecn: {kmin: 100KB, kmax: 400KB}
workload:
  - {kind: allreduce, algorithm: sharp, size: 4MiB, dtype: bfloat16}
  - {kind: incast, to: h0, senders: 7, size: 1MB, start: 50us}
faults:
  - {link: [h5, leaf1], loss: 0.01}
