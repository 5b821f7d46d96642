/// Serves a standing fabric's counters over HTTP, in Prometheus's text format.
#pragma once

#include <thread>

#include "containers/supervisor.h"

namespace httplib {
class Server;
}

namespace weft::containers {

struct MetricsAddress {
  std::string host = "127.0.0.1";
  /// Zero for any that is free.
  int port = 9464;

  /// Reads ADDRESS:PORT, and gives nothing for "none". Throws an `InputError`.
  static std::optional<MetricsAddress> parse(const std::string& text);
  [[nodiscard]] std::string text() const;
};

class MetricsServer {
 public:
  /// Without an address it takes the default, or a free port on loopback if that is taken.
  MetricsServer(Supervisor& supervisor, const std::optional<MetricsAddress>& address);
  MetricsServer(const MetricsServer&) = delete;
  MetricsServer& operator=(const MetricsServer&) = delete;
  ~MetricsServer();

 private:
  bool bind(MetricsAddress& address);

  std::unique_ptr<httplib::Server> server_;
  std::thread thread_;
};

}  // namespace weft::containers
