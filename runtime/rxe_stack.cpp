#include "runtime/rxe_stack.h"

#include <spawn.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <csignal>
#include <thread>

#include "runtime/local_socket.h"
#include "runtime/program.h"

namespace weft::runtime {
namespace {

/// Returns this side of the stream that the child has as its descriptor 3.
Descriptor spawn_with_stream(std::vector<std::string> command) {
  constexpr int kChildsEnd = 3;
  std::array<int, 2> ends{};
  check_call(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  Descriptor ours{ends[0]};
  const Descriptor theirs{ends[1]};
  const std::vector<char*> argv = argument_vector(command);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), kChildsEnd);
  posix_spawn_file_actions_addclosefrom_np(&actions, kChildsEnd + 1);
  // A daemon that is process 1 ignores SIGCHLD, under which the child could wait for none of its
  // own.
  sigset_t usual;
  sigemptyset(&usual);
  sigaddset(&usual, SIGCHLD);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &usual);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  const int error = posix_spawn(nullptr, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return ours;
  throw EmulatorError(
      fmt::format("cannot run {}: {}; {}", command.front(), std::strerror(error), kHowToRestore));
}

std::string read_to_end(const Descriptor& stream) {
  std::string text;
  std::array<char, 512> bytes{};
  for (ssize_t size = 0; (size = read(stream.get(), bytes.data(), bytes.size())) > 0;) {
    text.append(bytes.data(), size);
  }
  return text.substr(0, text.find_last_not_of('\n') + 1);
}

}  // namespace

RxeStack start_rxe(const std::string& name, NodeId host, const DaemonSetup& setup) {
  Descriptor stream = spawn_with_stream({find_program("weft-rxe"), "host", "--node", name, "--id",
                                         std::to_string(number(host)), "--mtu",
                                         std::to_string(setup.stack_mtu.value_or(Bytes{}).count()),
                                         "--folder", setup.folder});
  // Descriptors come with a byte of zero. Anything else is the text of a failure.
  char first = 0;
  if (recv(stream.get(), &first, 1, MSG_PEEK) != 1) {
    throw EmulatorError("weft-rxe ended before the soft-RoCE device was up");
  }
  if (first != 0) throw EmulatorError(read_to_end(stream));
  std::vector<Descriptor> given = receive_descriptors(stream.get());
  if (given.size() != 2) throw EmulatorError("weft-rxe is of another version; build Weft again");

  // A write to the frames of a guest that has gone must not come before the word of its end.
  std::signal(SIGPIPE, SIG_IGN);
  std::thread{[](const Descriptor& child) {
                const std::string last_words = read_to_end(child);
                spdlog::error("the soft-RoCE device has gone. {}", last_words);
                _exit(3);
              },
              std::move(stream)}
      .detach();
  return {std::move(given[0]), std::move(given[1])};
}

}  // namespace weft::runtime
