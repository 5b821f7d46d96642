#include "runtime/channels.h"

#include <sys/socket.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/endian/buffers.hpp>
#include <csignal>
#include <deque>
#include <map>

namespace weft::runtime {
namespace {

namespace asio = boost::asio;
using Socket = asio::local::stream_protocol::socket;
using boost::system::error_code;

/// On the stream a message is its body, the number of its attachments, and each attachment. Body
/// and attachments follow their lengths.
using Length = boost::endian::little_uint64_buf_t;
constexpr std::uint64_t kLongestBody = std::uint64_t{1} << 30;
constexpr std::uint64_t kMostAttachments = std::uint64_t{1} << 24;
constexpr std::uint64_t kLongestAttachment = std::uint64_t{1} << 40;
constexpr std::size_t kFirstPiece = 64 << 10;

}  // namespace

/// No pending operation borrows a caller's memory, so any call may be left by an exception.
class Channels::Loop {
 public:
  // NOLINTNEXTLINE(bugprone-exception-escape): the handlers that it polls only set flags.
  ~Loop() {
    if (!signals_) return;
    io_.poll();
    signals_.reset();
    for (const auto& [signal, action] : old_actions_) sigaction(signal, &action, nullptr);
    if (caught_ != 0) std::raise(caught_);
  }

  void add(Descriptor socket) {
    Socket& added = ends_.emplace_back(End{Socket{io_}}).socket;
    added.assign({}, socket.get());
    socket.release();
    added.non_blocking(true);
  }

  void catch_signals() {
    signals_.emplace(io_);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
      struct sigaction& old = old_actions_[signal];
      sigaction(signal, nullptr, &old);
      const bool under_nohup = signal == SIGHUP && old.sa_handler == SIG_IGN;
      if (!under_nohup) signals_->add(signal);
    }
    signals_->async_wait([this](error_code error, int signal) {
      if (!error) caught_ = signal;
    });
  }

  void write_length(std::size_t channel, std::uint64_t value) {
    const Length length{value};
    write(channel, std::as_bytes(std::span{&length, 1}));
  }

  void write(std::size_t channel, std::span<const std::byte> bytes) {
    End& end = ends_[channel];
    while (!bytes.empty()) {
      error_code error;
      bytes = bytes.subspan(end.socket.write_some(asio::buffer(bytes.data(), bytes.size()), error));
      recover(channel, error, end.out);
    }
  }

  std::size_t read_length(std::size_t channel, std::uint64_t limit) {
    Length length{};
    read(channel, std::as_writable_bytes(std::span{&length, 1}));
    if (length.value() > limit) reject_message("it is too long");
    return length.value();
  }

  void read(std::size_t channel, std::span<std::byte> bytes) {
    End& end = ends_[channel];
    while (!bytes.empty()) {
      error_code error;
      bytes = bytes.subspan(end.socket.read_some(asio::buffer(bytes.data(), bytes.size()), error));
      recover(channel, error, end.in);
    }
    end.in.ready = false;
  }

  std::optional<std::size_t> wait_for_any(std::chrono::steady_clock::time_point deadline) {
    do {
      report_signal();
      for (std::size_t channel = 0; channel < ends_.size(); ++channel) {
        if (ends_[channel].in.ready) return channel;
        watch(ends_[channel].socket, ends_[channel].in);
      }
    } while (io_.run_one_until(deadline) > 0);
    return std::nullopt;
  }

 private:
  struct Readiness {
    Socket::wait_type event;
    bool watched = false;
    bool ready = false;
  };
  struct End {
    Socket socket;
    Readiness in{Socket::wait_read};
    Readiness out{Socket::wait_write};
  };

  static void watch(Socket& socket, Readiness& state) {
    if (std::exchange(state.watched, true)) return;
    socket.async_wait(state.event, [&state](error_code /*left to the next transfer*/) {
      state.watched = false;
      state.ready = true;
    });
  }

  /// Follows each transfer, and returns when the next one can be tried.
  void recover(std::size_t channel, error_code error, Readiness& state) {
    io_.poll();
    report_signal();
    if (!error) return;
    if (error != asio::error::would_block) throw ChannelClosed(channel);
    state.ready = false;
    watch(ends_[channel].socket, state);
    while (!state.ready) {
      io_.run_one();
      report_signal();
    }
  }

  void report_signal() {
    if (caught_ != 0) throw Interrupted(std::exchange(caught_, 0));
  }

  asio::io_context io_{1};
  asio::executor_work_guard<asio::io_context::executor_type> never_idle_{io_.get_executor()};
  std::deque<End> ends_;
  std::optional<asio::signal_set> signals_;
  std::map<int, struct sigaction> old_actions_;
  int caught_ = 0;
};

Channels::Channels() : loop_(std::make_unique<Loop>()) {}
Channels::~Channels() = default;

void Channels::add(Descriptor socket) { loop_->add(std::move(socket)); }

Descriptor Channels::add_pair() {
  std::array<int, 2> ends{};
  check_call(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()),
             "make a control channel");
  Descriptor other{ends[1]};
  add(Descriptor{ends[0]});
  return other;
}

void Channels::catch_signals() { loop_->catch_signals(); }

void Channels::send(std::size_t channel, const OutgoingMessage& message) {
  if (message.body.size() > kLongestBody) {
    throw EmulatorError("a control message is past the limit of 1GiB; use fewer flows or steps");
  }
  loop_->write_length(channel, message.body.size());
  loop_->write(channel, std::as_bytes(std::span{message.body}));
  loop_->write_length(channel, message.attachments.size());
  for (const auto attachment : message.attachments) {
    loop_->write_length(channel, attachment.size());
    loop_->write(channel, attachment);
  }
}

IncomingMessage Channels::receive(std::size_t channel) {
  IncomingMessage message;
  // A false length must take no more memory than the bytes that come, so the body grows with them,
  // and an attachment takes its pages as they are written.
  const std::size_t length = loop_->read_length(channel, kLongestBody);
  for (std::size_t filled = 0; filled < length; filled = message.body.size()) {
    message.body.resize(std::min(length, std::max(kFirstPiece, 2 * filled)));
    loop_->read(channel, std::as_writable_bytes(std::span{message.body}).subspan(filled));
  }
  for (std::size_t left = loop_->read_length(channel, kMostAttachments); left > 0; --left) {
    const Bytes size{static_cast<std::int64_t>(loop_->read_length(channel, kLongestAttachment))};
    loop_->read(channel, message.attachments.emplace_back(size).bytes());
  }
  return message;
}

std::optional<std::size_t> Channels::wait_for_any(std::chrono::steady_clock::time_point deadline) {
  return loop_->wait_for_any(deadline);
}

}  // namespace weft::runtime
