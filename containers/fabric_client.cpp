#include "containers/fabric_client.h"

#include <fmt/core.h>

#include "runtime/codec.h"

namespace weft::containers {
namespace {

constexpr std::size_t kSupervisor = 0;
constexpr const char* kGone = "the fabric's supervisor has gone; `weft down` removes what is left";

}  // namespace

FabricClient::FabricClient(runtime::Descriptor socket, std::shared_ptr<void> carrier)
    : carrier_(std::move(carrier)), channels_(std::make_unique<runtime::Channels>()) {
  channels_->add(std::move(socket));
  std::string version;
  try {
    runtime::decode(channels_->receive(kSupervisor), version);
  } catch (const runtime::ChannelClosed&) {
    throw EmulatorError(kGone);
  }
  if (version == WEFT_VERSION) return;
  throw EmulatorError(
      fmt::format("the fabric runs Weft {} and this is {}; bring it up again with this one",
                  version, WEFT_VERSION));
}

template <class Expected>
Expected FabricClient::ask(const Request& request,
                           const std::function<void(runtime::Progress)>& on_progress) {
  Answer answer;
  try {
    channels_->send(kSupervisor, runtime::encode(request));
    for (;;) {
      runtime::decode(channels_->receive(kSupervisor), answer);
      const auto* progress = std::get_if<runtime::Progress>(&answer);
      if (progress == nullptr) break;
      if (on_progress) on_progress(*progress);
    }
  } catch (const runtime::ChannelClosed&) {
    throw EmulatorError(kGone);
  }
  if (const auto* failure = std::get_if<runtime::Failure>(&answer)) failure->raise();
  if (!std::holds_alternative<Expected>(answer)) runtime::reject_message("it is out of turn");
  return std::get<Expected>(std::move(answer));
}

FabricStatus FabricClient::status() { return ask<FabricStatus>(StatusRequest{}); }
FabricCounters FabricClient::counters(CountersRequest request) {
  return ask<FabricCounters>(request);
}
void FabricClient::change(const LinkRequest& request) { ask<runtime::Ready>(request); }
void FabricClient::change(const SetRequest& request) { ask<runtime::Ready>(request); }

runtime::CaptureChunk FabricClient::read_capture(const std::string& node) {
  return ask<runtime::CaptureChunk>(CaptureRequest{node});
}

RunAnswer FabricClient::run(RunRequest request, const runtime::RunOptions& options) {
  bool has_asked = false;
  return ask<RunAnswer>(std::move(request), [&](runtime::Progress progress) {
    if (options.on_progress) options.on_progress(progress);
    if (options.stops() && !std::exchange(has_asked, true)) {
      channels_->send(kSupervisor, runtime::encode(Request{StopRequest{}}));
    }
  });
}

}  // namespace weft::containers
