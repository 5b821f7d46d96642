#include "runtime/ranks.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <thread>

#include "core/errors.h"
#include "runtime/program.h"

namespace weft::runtime {
namespace {

/// Open MPI's `mpirun` gives the count. `srun --mpi=pmix` gives a PMIx rank, and Slurm's own count.
bool is_one_of_several() {
  if (std::getenv("WEFT_NO_MPI") != nullptr) return false;
  const char* count = std::getenv("OMPI_COMM_WORLD_SIZE");
  if (count == nullptr && std::getenv("PMIX_RANK") != nullptr) {
    count = std::getenv("SLURM_STEP_NUM_TASKS");
  }
  return count != nullptr && count != std::string_view{"1"};
}

}  // namespace

std::unique_ptr<Ranks> join_ranks() {
  if (!is_one_of_several()) return nullptr;
  const auto module = beside_program("libweft-mpi.so");
  // Global, since Open MPI's own modules look for its symbols.
  void* const handle = dlopen(module.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* const join = handle != nullptr ? dlsym(handle, "weft_join_mpi") : nullptr;
  if (join == nullptr) {
    throw EmulatorError(fmt::format(
        "this is one of several ranks, and MPI cannot be loaded ({}); install the package "
        "weft-mpi, or libopenmpi-dev and build again, or use --threads without mpirun",
        dlerror()));
  }
  return std::unique_ptr<Ranks>{reinterpret_cast<decltype(&weft_join_mpi)>(join)()};
}

void send(Ranks& ranks, std::uint32_t to, const OutgoingMessage& message) {
  const std::array<std::uint64_t, 2> counts{message.body.size(), message.attachments.size()};
  std::vector<std::uint64_t> sizes;
  sizes.reserve(message.attachments.size());
  for (const auto attachment : message.attachments) sizes.push_back(attachment.size());
  ranks.send(to, std::as_bytes(std::span{counts}));
  ranks.send(to, std::as_bytes(std::span{sizes}));
  ranks.send(to, std::as_bytes(std::span{message.body}));
  for (const auto attachment : message.attachments) ranks.send(to, attachment);
}

IncomingMessage receive(Ranks& ranks, std::uint32_t from) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  while (!ranks.has_come(from)) {
    const Clock::duration waited = Clock::now() - start;
    if (waited > std::chrono::milliseconds{1}) {
      std::this_thread::sleep_for(
          std::min<Clock::duration>(waited / 32, std::chrono::milliseconds{5}));
    }
  }
  std::array<std::uint64_t, 2> counts{};
  ranks.receive(from, std::as_writable_bytes(std::span{counts}));
  std::vector<std::int64_t> sizes(counts[1]);
  ranks.receive(from, std::as_writable_bytes(std::span{sizes}));
  IncomingMessage message{std::string(counts[0], '\0')};
  ranks.receive(from, std::as_writable_bytes(std::span{message.body}));
  for (const std::int64_t size : sizes) {
    ranks.receive(from, message.attachments.emplace_back(Bytes{size}).bytes());
  }
  return message;
}

// An empty message dismisses, and another answers it.
std::optional<IncomingMessage> receive_order(Ranks& ranks) {
  IncomingMessage order = receive(ranks, 0);
  if (!order.body.empty()) return order;
  send(ranks, 0, {});
  return std::nullopt;
}

void dismiss_others(Ranks& ranks) {
  for (std::uint32_t rank = 1; rank < ranks.count(); ++rank) send(ranks, rank, {});
  for (std::uint32_t rank = 1; rank < ranks.count(); ++rank) {
    while (!receive(ranks, rank).body.empty()) {
    }
  }
}

void in_step(Ranks& ranks, const std::function<void()>& exchange) {
  constexpr int kEmulatorFailed = 3;
  try {
    exchange();
  } catch (const std::exception& error) {
    fmt::print(stderr, "weft: rank {}: {}\n", ranks.own(), error.what());
    ranks.abort(kEmulatorFailed);
  }
}

}  // namespace weft::runtime
