/// weft-verbs: runs a host's flows and collectives on the RDMA device that has the host's address.
#include <boost/hana/functional/overload.hpp>

#include "hostagent/ibverbs/run.h"
#include "runtime/channels.h"
#include "runtime/codec.h"

namespace weft::hostagent::ibverbs {
namespace {

class Worker {
 public:
  Worker() {
    channels_.add(runtime::Descriptor{STDIN_FILENO});
    channels_.add(runtime::Descriptor{STDOUT_FILENO});
  }

  [[noreturn]] void serve() {
    for (Request request;;) {
      try {
        if (run_) run_->advance(STDIN_FILENO);
      } catch (const std::exception&) {
        give_up();
      }
      runtime::decode(channels_.receive(kRequests), request);
      channels_.send(kAnswers, runtime::encode(answer(request)));
    }
  }

 private:
  enum Channel : std::uint8_t { kRequests, kAnswers };

  void give_up() {
    failure_ = runtime::current_failure();
    run_.reset();
  }

  Run& run() {
    if (!run_) failure_.raise();
    return *run_;
  }

  Answer answer(Request& request) {
    const auto handler = boost::hana::overload(
        [](request::Tick) -> Answer { return ClockReading{runtime::PacedClock::wall_ns()}; },
        [&](request::Open& open) -> Answer {
          return run_.emplace(std::move(open.plan)).bindings();
        },
        [&](request::Connect& bound) -> Answer {
          run().connect(bound);
          return runtime::Ready{};
        },
        [&](request::Go& go) -> Answer {
          run().go(go.clock);
          return runtime::Ready{};
        },
        [&](request::Work) -> Answer { return runtime::Work{.remains = run().has_work()}; },
        [&](request::Finish) -> Answer {
          Report report = run().finish();
          run_.reset();
          return report;
        });
    try {
      return std::visit(handler, request);
    } catch (const std::exception&) {
      give_up();
      return failure_;
    }
  }

  runtime::Channels channels_;
  std::optional<Run> run_;
  /// Why there is no run.
  runtime::Failure failure_{.message = "no run is open"};
};

}  // namespace
}  // namespace weft::hostagent::ibverbs

int main(int argc, char** /*argv*/) {
  if (argc > 1) {
    std::puts(
        "weft-verbs runs a host's flows and collectives on an RDMA device, through libibverbs.\n"
        "weft starts one on each rxe host: use `weft run FILE --on netns --set hosts=rxe`.");
    return 0;
  }
  try {
    weft::hostagent::ibverbs::Worker{}.serve();
  } catch (const weft::runtime::ChannelClosed&) {
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "weft-verbs: %s\n", error.what());
    return 3;
  }
}
