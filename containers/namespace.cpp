#include "containers/namespace.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/if.h>
#include <netlink/route/link.h>
#include <netlink/route/link/veth.h>
#include <sched.h>

#include <fstream>
#include <future>
#include <memory>

namespace weft::containers {
namespace {

using runtime::check_call;
using runtime::Descriptor;
using Netlink = std::unique_ptr<nl_sock, decltype(&nl_socket_free)>;
using Link = std::unique_ptr<rtnl_link, decltype(&rtnl_link_put)>;

constexpr unsigned kMtu = 9000;

/// A namespace belongs to a thread, so the caller's is never changed and needs no way back.
auto on_another_thread(auto work) { return std::async(std::launch::async, work).get(); }

void check_netlink(int result, std::string_view action) {
  if (result < 0) throw EmulatorError(fmt::format("cannot {}: {}", action, nl_geterror(result)));
}

template <class Object>
Object* allocated(Object* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

/// The socket stays in the namespace in which it was made.
Netlink open_netlink(const Namespace& space) {
  return on_another_thread([&] {
    check_call(setns(space.descriptor(), CLONE_NEWNET), "enter a network namespace");
    Netlink netlink{allocated(nl_socket_alloc()), nl_socket_free};
    check_netlink(nl_connect(netlink.get(), NETLINK_ROUTE), "open a netlink socket");
    return netlink;
  });
}

void bring_up(const Netlink& netlink, const std::string& interface) {
  const Link link{allocated(rtnl_link_alloc()), rtnl_link_put};
  rtnl_link_set_name(link.get(), interface.c_str());
  rtnl_link_set_flags(link.get(), IFF_UP);
  check_netlink(rtnl_link_add(netlink.get(), link.get(), 0), "bring a veth up");
}

Descriptor make_namespace() {
  const int result = unshare(CLONE_NEWNET);
  if (result < 0 && errno == EPERM) {
    throw EmulatorError(
        "--on netns needs root, to make network namespaces; run it with sudo (in a container, with "
        "--privileged), or use --on sim, which gives the same result");
  }
  check_call(result, "make a network namespace");
  // A kernel without IPv6 has no such file.
  std::ofstream{"/proc/sys/net/ipv6/conf/default/disable_ipv6"} << 1;
  return Descriptor{check_call(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC),
                               "open a network namespace")};
}

}  // namespace

Namespace::Namespace() : descriptor_(on_another_thread(make_namespace)) {}

void Namespace::connect(const std::string& interface, const Namespace& peer,
                        const std::string& peer_interface) const {
  const Link near{allocated(rtnl_link_veth_alloc()), rtnl_link_put};
  const Link far{rtnl_link_veth_get_peer(near.get()), rtnl_link_put};
  rtnl_link_set_name(near.get(), interface.c_str());
  rtnl_link_set_name(far.get(), peer_interface.c_str());
  rtnl_link_set_ns_fd(far.get(), peer.descriptor());
  for (rtnl_link* end : {near.get(), far.get()}) rtnl_link_set_mtu(end, kMtu);

  const Netlink netlink = open_netlink(*this);
  check_netlink(rtnl_link_add(netlink.get(), near.get(), NLM_F_CREATE | NLM_F_EXCL),
                "make a veth pair (is the kernel's veth module there?)");
  bring_up(netlink, interface);
  bring_up(open_netlink(peer), peer_interface);
}

}  // namespace weft::containers
