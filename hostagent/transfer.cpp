#include "hostagent/transfer.h"

#include <fmt/core.h>

#include <cstring>

namespace weft::hostagent {
namespace {

using roce::Verb;

constexpr std::uint32_t kRequesterRegion = 0;
constexpr std::uint32_t kResponderRegion = 1;

std::size_t length_of(Bytes size) { return static_cast<std::size_t>(size.count()); }

/// One end's registered memory: a slot for each message. A slot's segments lie in reverse order, so
/// that a device which took them for one run of bytes would be found out.
class MessageSlots {
 public:
  struct Layout {
    Bytes slot;
    std::int64_t count;
    std::int64_t segments;
  };

  /// `spare` bytes behind the slots are not registered.
  MessageSlots(const TaskContext& context, std::uint32_t region, roce::Access access, Layout layout,
               bool real, Bytes spare = {})
      : layout_(layout),
        // A device may refuse an empty region.
        region_(roce::region_of(context.assignment.job, region,
                                std::max(Bytes{1}, layout.slot * layout.count))),
        real_(real),
        memory_((real ? region_.size : Bytes{}) + spare) {
    layout_.segments = std::min(layout.segments, std::max<std::int64_t>(1, layout.slot.count()));
    context.verbs.register_region({region_, real ? memory_.data() : nullptr, access});
  }

  /// Sets the scatter-gather list of a send or receive request.
  void describe(std::int64_t index, auto& request) const {
    request.local = segment(index, 0);
    for (std::int64_t i = 1; i < layout_.segments; ++i) request.more.push_back(segment(index, i));
  }

  /// Has `make` write each message as one run of bytes, and spreads that over the segments.
  void fill(auto&& make) {
    if (!real_) return;
    std::vector<std::byte> whole(length_of(layout_.slot));
    for (std::int64_t index = 0; index < layout_.count && !whole.empty(); ++index) {
      make(index, std::span{whole});
      for_each_segment(index, [&](std::byte* place, std::size_t offset, std::size_t size) {
        std::memcpy(place, &whole[offset], size);
      });
    }
  }

  /// Ends the use of the slots. Returns the messages in order, each without its first `skip` bytes,
  /// and with `tail` behind them.
  Buffer take(Bytes skip, std::span<const std::byte> tail) {
    std::byte* out = memory_.data();
    std::vector<std::byte> whole(real_ ? length_of(layout_.slot) : 0);
    for (std::int64_t index = 0; index < layout_.count && !whole.empty(); ++index) {
      for_each_segment(index, [&](const std::byte* place, std::size_t offset, std::size_t size) {
        std::memcpy(&whole[offset], place, size);
      });
      out = std::copy(whole.begin() + skip.count(), whole.end(), out);
    }
    std::copy(tail.begin(), tail.end(), out);
    return std::move(memory_);
  }

 private:
  [[nodiscard]] roce::Extent segment(std::int64_t index, std::int64_t part) const {
    const Share share = share_of(layout_.slot, Bytes{1}, layout_.segments, part);
    return region_.slice(layout_.slot * (index + 1) - share.offset - share.size, share.size);
  }
  void for_each_segment(std::int64_t index, auto&& visit) const {
    std::size_t offset = 0;
    for (std::int64_t part = 0; part < layout_.segments; ++part) {
      const roce::Extent extent = segment(index, part);
      visit(memory_.data() + (extent.address - region_.address), offset, length_of(extent.size));
      offset += length_of(extent.size);
    }
  }

  Layout layout_;
  roce::Extent region_;
  bool real_;
  Buffer memory_;
};

/// An atomic's values travel in headers, so they are real under `payload: none` too.
bool is_real(const TaskContext& context, const TransferShape& shape) {
  return context.payload == PayloadMode::kReal || is_atomic(shape.verb);
}

class TransferRequester final : public Task {
 public:
  TransferRequester(const TaskContext& context, const TransferShape& shape)
      : shape_(shape),
        job_(context.assignment.job),
        connection_(context.assignment.connections.front()),
        verbs_(context.verbs),
        data_(context.data_seed, job_),
        slots_(context, kRequesterRegion, roce::Access::kLocal,
               {shape.size, shape.count, shape.segments}, is_real(context, shape)),
        requests_(shape.count + (shape.has_end_mark() ? 1 : 0)),
        depth_(connection_.window / context.mtu + 1),
        connected_(connection_.setup == roce::Setup::kPlanned) {
    if (fetches(shape.verb)) return;
    slots_.fill([&](std::int64_t index, std::span<std::byte> out) { data_.fill(index, out); });
  }

  void start(Time /*now*/) override {
    if (connected_) {
      post();
    } else {
      verbs_.establish(connection_.qpn);
    }
  }

  void handle_completion(Time now, const roce::Completion& completion) override {
    if (completion.direction == roce::Direction::kConnect) {
      connected_ = true;
    } else if (++completed_ == requests_) {
      finished_ = now;
    }
    post();
  }

  [[nodiscard]] bool is_done() const override { return finished_.has_value(); }

  void finish(JobReport& report) override {
    report.finished = finished_;
    report.completed = shape_.size * std::min(completed_, shape_.count);
    if (fetches(shape_.verb)) report.received = slots_.take(Bytes{}, {});
    if (finished_) return;
    report.waits.push_back(
        {connection_.peer,
         connected_ ? fmt::format("an answer, after {} of {} messages", completed_, shape_.count)
                    : "the connection manager's reply"});
  }

 private:
  /// Keeps more posted than the window lets out, so that the NIC never waits for the host.
  void post() {
    for (; posted_ < requests_ && posted_ - completed_ < depth_; ++posted_) {
      roce::SendRequest request{.id = static_cast<std::uint64_t>(posted_)};
      if (posted_ < shape_.count) describe(posted_, request);
      verbs_.post_send(connection_.qpn, request);
    }
  }

  void describe(std::int64_t index, roce::SendRequest& request) const {
    request.verb = shape_.verb;
    slots_.describe(index, request);
    if (shape_.immediate) request.immediate = data_.immediate(index);
    if (shape_.verb == Verb::kSend) return;
    const Bytes offset = is_atomic(shape_.verb) ? Bytes{} : shape_.size * index;
    request.remote = roce::region_of(job_, kResponderRegion, {}).slice(offset, shape_.size);
    if (shape_.verb == Verb::kFetchAdd) request.compare_add = data_.addend(index);
    if (shape_.verb == Verb::kCompareSwap) {
      const std::int64_t swaps = index - index / 3;
      request.compare_add = data_.word(index % 3 == 2 ? swaps - 1 : swaps);
      request.swap = data_.word(swaps + 1);
    }
  }

  TransferShape shape_;
  JobId job_;
  const roce::ConnectionPlan& connection_;
  Verbs& verbs_;
  TransferData data_;
  MessageSlots slots_;
  std::int64_t requests_;
  std::int64_t depth_;
  bool connected_;
  std::int64_t posted_ = 0;
  std::int64_t completed_ = 0;
  std::optional<Time> finished_;
};

class TransferResponder final : public Task {
 public:
  TransferResponder(const TaskContext& context, const TransferShape& shape)
      : shape_(shape),
        connection_(context.assignment.connections.front()),
        slots_(context, kResponderRegion, access_for(shape.verb), layout_for(shape),
               is_real(context, shape), Bytes{sizeof(Receipt)} * shape.receives()) {
    const TransferData data{context.data_seed, context.assignment.job};
    if (shape.verb == Verb::kRead) {
      slots_.fill([&](std::int64_t index, std::span<std::byte> out) { data.fill(index, out); });
    } else if (is_atomic(shape.verb)) {
      slots_.fill([word = data.word(0)](std::int64_t /*index*/, std::span<std::byte> out) {
        std::memcpy(out.data(), &word, sizeof word);
      });
    }
    for (std::int64_t index = 0; index < shape.receives(); ++index) {
      roce::ReceiveRequest request{.id = static_cast<std::uint64_t>(index)};
      if (shape.verb == Verb::kSend) slots_.describe(index, request);
      context.verbs.post_receive(connection_.qpn, request);
    }
  }

  void start(Time /*now*/) override {}

  void handle_completion(Time now, const roce::Completion& completion) override {
    if (completion.direction != roce::Direction::kReceive || is_done()) return;
    receipts_.push_back({static_cast<std::int64_t>(completion.id), completion.size.count(),
                         completion.immediate ? *completion.immediate : Receipt::kNoImmediate});
    if (is_done()) finished_ = now;
  }

  [[nodiscard]] bool is_done() const override { return std::ssize(receipts_) == shape_.receives(); }

  void finish(JobReport& report) override {
    report.finished = finished_;
    if (shape_.verb != Verb::kRead) {
      report.received = slots_.take(shape_.receive_header(), std::as_bytes(std::span{receipts_}));
    }
    if (is_done()) return;
    report.waits.push_back(
        {connection_.peer, shape_.has_end_mark()
                               ? "the send that follows the writes"
                               : fmt::format("{} of {} messages",
                                             shape_.count - std::ssize(receipts_), shape_.count)});
  }

 private:
  static roce::Access access_for(Verb verb) {
    switch (verb) {
      case Verb::kSend: return roce::Access::kLocal;
      case Verb::kWrite: return roce::Access::kRemoteWrite;
      case Verb::kRead: return roce::Access::kRemoteRead;
      default: return roce::Access::kRemoteAtomic;
    }
  }
  static MessageSlots::Layout layout_for(const TransferShape& shape) {
    if (shape.verb != Verb::kSend) return {shape.size, is_atomic(shape.verb) ? 1 : shape.count, 1};
    return {shape.receive_header() + shape.size, shape.count, shape.segments};
  }

  TransferShape shape_;
  const roce::ConnectionPlan& connection_;
  MessageSlots slots_;
  std::vector<Receipt> receipts_;
  std::optional<Time> finished_;
};

}  // namespace

void TransferData::fill(std::int64_t message, std::span<std::byte> out) const {
  fill_input(sharp::DataType::kInt64, hash(seed_, message), Rank{}, Bytes{}, out);
  std::ranges::replace(out, std::byte{}, std::byte{1});
}

std::unique_ptr<Task> TransferEnd::make(const TaskContext& context) const {
  if (requests) return std::make_unique<TransferRequester>(context, shape);
  return std::make_unique<TransferResponder>(context, shape);
}

}  // namespace weft::hostagent
