#include "containers/daemon_group.h"

#include <fmt/core.h>

namespace weft::containers {

void DaemonGroup::report_death(std::size_t node) {
  owes_[node] = false;
  throw EmulatorError(fmt::format("the daemon of {} {}", names_[node], obituary_(node)));
}

void DaemonGroup::send(std::size_t node, const runtime::OutgoingMessage& message) {
  try {
    channels_.send(node, message);
    owes_[node] = true;
  } catch (const runtime::ChannelClosed&) {
    report_death(node);
  }
}

void DaemonGroup::send_to_all(const runtime::OutgoingMessage& message) {
  for (std::size_t node = 0; node < size(); ++node) send(node, message);
}

runtime::Reply DaemonGroup::receive_any(std::size_t node) {
  runtime::Reply reply;
  try {
    runtime::decode(channels_.receive(node), reply);
  } catch (const runtime::ChannelClosed&) {
    report_death(node);
  }
  owes_[node] = false;
  if (const auto* failure = std::get_if<runtime::Failure>(&reply))
    failure->raise(names_[node] + ": ");
  return reply;
}

void DaemonGroup::send_to_living(const runtime::OutgoingMessage& message) {
  for (std::size_t node = 0; node < size(); ++node) {
    try {
      send(node, message);
    } catch (const EmulatorError&) {
      continue;
    }
  }
}

void DaemonGroup::discard_reply(std::size_t node) {
  try {
    if (owes_[node]) receive_any(node);
  } catch (const std::runtime_error&) {
    owes_[node] = false;
  }
}

void DaemonGroup::discard_replies() {
  for (std::size_t node = 0; node < size(); ++node) discard_reply(node);
}

}  // namespace weft::containers
