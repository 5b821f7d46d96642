"""`weft-switchd` routes bare frames between peers that are no Weft daemons."""

import json

import pytest
from netns_fabrics import on_both_kinds_of_port, run_program, running
from processes import needs_root

pytestmark = needs_root

# With IPv6 on, the kernel would add frames of its own.
NO_IPV6 = "/proc/sys/net/ipv6/conf/default/disable_ipv6"
ALONE = ("unshare", "--net", "sh", "-c", f'[ ! -e {NO_IPV6} ] || echo 1 >{NO_IPV6}; exec "$@"', "-")


@on_both_kinds_of_port
@pytest.mark.parametrize("payload_bytes", ["0", "4096"])
def test_every_frame_comes_through_with_one_hop_spent(weft, ports, payload_bytes):
    generator = weft.path.with_name("weft-bench-traffic")
    if not generator.exists():
        pytest.skip("weft-bench-traffic is built only with the tests")
    switch = (weft.path.with_name("weft-switchd"), "--join", weft.folder, "--node", "switch")
    with running(*ALONE, *switch) as daemon:
        traffic = ("weft", ports, payload_bytes, "0.2", weft.folder, f"/proc/{daemon.pid}/ns/net")
        # It fails if a frame is lost, or comes back with another size or the wrong TTL.
        done = run_program(*ALONE, generator, *traffic)
    assert done.returncode == 0, done.stderr
    assert "frames_per_second" in json.loads(done.stdout.splitlines()[-1])
