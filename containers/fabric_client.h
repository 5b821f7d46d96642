/// A command's connection to a standing fabric.
#pragma once

#include <filesystem>

#include "containers/fabric_protocol.h"
#include "runtime/channels.h"

namespace weft::containers {

/// Holds a fabric's sockets, in its containers and on a machine whose namespaces it uses alike.
inline std::filesystem::path fabric_folder(const std::string& name) { return "/run/weft/" + name; }
inline constexpr std::string_view kCommandSocket = "fabric.sock";

/// Each call throws an `InputError` if the fabric refuses it, and else an `EmulatorError`.
class FabricClient {
 public:
  /// `socket` is a stream to the supervisor. `carrier` is whatever must live as long as the stream
  /// does, and is released after it has closed.
  explicit FabricClient(runtime::Descriptor socket, std::shared_ptr<void> carrier = nullptr);

  FabricStatus status();
  FabricCounters counters(CountersRequest request);
  void change(const LinkRequest& request);
  void change(const SetRequest& request);
  /// The next bytes of a pcapng stream, perhaps none. It does not wait for frames.
  runtime::CaptureChunk read_capture(const std::string& node);
  /// The fabric gives the run up if the connection closes.
  RunAnswer run(RunRequest request, const runtime::RunOptions& options);

 private:
  template <class Expected>
  Expected ask(const Request& request,
               const std::function<void(runtime::Progress)>& on_progress = {});

  std::shared_ptr<void> carrier_;
  std::unique_ptr<runtime::Channels> channels_;
};

}  // namespace weft::containers
