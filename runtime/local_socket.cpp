#include "runtime/local_socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>

namespace weft::runtime {
namespace {

constexpr std::size_t kMostDescriptors = 64;

Descriptor make_socket() {
  return Descriptor{check_call(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket")};
}

int call_with_address(auto call, const Descriptor& socket, const std::filesystem::path& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.native().size() >= sizeof address.sun_path) {
    throw EmulatorError(path.string() + " is too long for a socket");
  }
  path.native().copy(address.sun_path, sizeof address.sun_path);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

/// One byte of data, with room for descriptors beside it.
struct Parcel {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMostDescriptors * sizeof(int))> control{};
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

void wait_for(int socket, short event) {
  pollfd watched{socket, event};
  check_call(poll(&watched, 1, -1), "wait on a socket");
}

}  // namespace

Descriptor listen_at(const std::filesystem::path& path) {
  Descriptor listener = make_socket();
  if (is_socket(path)) remove(path);
  const std::string action = "listen at " + path.string();
  check_call(fchmod(listener.get(), S_IRUSR | S_IWUSR), action.c_str());
  check_call(call_with_address(bind, listener, path), action.c_str());
  check_call(listen(listener.get(), SOMAXCONN), action.c_str());
  return listener;
}

Descriptor accept_from(const Descriptor& listener) {
  return Descriptor{
      check_call(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept a connection")};
}

std::optional<Descriptor> connect_to(const std::filesystem::path& path) {
  Descriptor socket = make_socket();
  if (call_with_address(connect, socket, path) < 0) return std::nullopt;
  return socket;
}

int peer_process(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  check_call(getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size), "identify a peer");
  return peer.pid;
}

void send_descriptors(int socket, std::span<const int> descriptors) {
  if (descriptors.size() > kMostDescriptors) throw std::length_error("too many descriptors");
  Parcel parcel;
  parcel.header.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
  cmsghdr* rights = CMSG_FIRSTHDR(&parcel.header);
  *rights = {.cmsg_len = CMSG_LEN(descriptors.size_bytes()),
             .cmsg_level = SOL_SOCKET,
             .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size_bytes());
  wait_for(socket, POLLOUT);
  check_call(static_cast<int>(sendmsg(socket, &parcel.header, MSG_NOSIGNAL)), "pass descriptors");
}

std::vector<Descriptor> receive_descriptors(int socket) {
  Parcel parcel;
  wait_for(socket, POLLIN);
  std::vector<Descriptor> descriptors;
  if (recvmsg(socket, &parcel.header, MSG_CMSG_CLOEXEC) <= 0) return descriptors;
  const cmsghdr* rights = CMSG_FIRSTHDR(&parcel.header);
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return descriptors;
  for (std::size_t at = 0; at < rights->cmsg_len - CMSG_LEN(0); at += sizeof(int)) {
    int number = 0;
    std::memcpy(&number, CMSG_DATA(rights) + at, sizeof number);
    descriptors.emplace_back(number);
  }
  return descriptors;
}

}  // namespace weft::runtime
