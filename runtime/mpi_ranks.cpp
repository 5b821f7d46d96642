/// `Ranks` on MPI: all of `libweft-mpi.so`.
#include <mpi.h>

#include <cstdlib>

#include "runtime/ranks.h"

namespace weft::runtime {
namespace {

enum Tag { kMessage, kMail };

/// MPI counts in `int`. Nothing at all goes for no bytes.
template <class Byte>
void in_pieces(std::span<Byte> bytes, auto&& move) {
  constexpr std::size_t kLongest = std::size_t{1} << 30;
  for (std::size_t at = 0; at < bytes.size(); at += kLongest) {
    move(&bytes[at], static_cast<int>(std::min(kLongest, bytes.size() - at)));
  }
}

class MpiRanks final : public Ranks {
 public:
  MpiRanks() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &own_);
    MPI_Comm_size(MPI_COMM_WORLD, &count_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &count_here_);
    MPI_Comm_free(&machine);
  }
  MpiRanks(const MpiRanks&) = delete;
  MpiRanks& operator=(const MpiRanks&) = delete;
  ~MpiRanks() override { MPI_Finalize(); }

  [[nodiscard]] std::uint32_t own() const override { return own_; }
  [[nodiscard]] std::uint32_t count() const override { return count_; }
  [[nodiscard]] std::uint32_t count_here() const override { return count_here_; }

  void send(std::uint32_t to, std::span<const std::byte> bytes) override {
    in_pieces(bytes, [&](const void* piece, int size) {
      MPI_Send(piece, size, MPI_BYTE, static_cast<int>(to), kMessage, MPI_COMM_WORLD);
    });
  }

  void receive(std::uint32_t from, std::span<std::byte> bytes) override {
    in_pieces(bytes, [&](void* piece, int size) {
      MPI_Recv(piece, size, MPI_BYTE, static_cast<int>(from), kMessage, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
    });
  }

  bool has_come(std::uint32_t from) override {
    int found = 0;
    MPI_Iprobe(static_cast<int>(from), kMessage, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    return found != 0;
  }

  void gather(std::span<const std::byte> bytes, std::span<std::byte> all) override {
    const auto size = static_cast<int>(bytes.size());
    MPI_Allgather(bytes.data(), size, MPI_BYTE, all.data(), size, MPI_BYTE, MPI_COMM_WORLD);
  }

  void exchange(std::span<const std::string> out, std::span<std::string> in) override {
    const int each = static_cast<int>(out.size()) / count_;
    sent_sizes_.clear();
    for (const std::string& mail : out) sent_sizes_.push_back(mail.size());
    sizes_.resize(in.size());
    MPI_Alltoall(sent_sizes_.data(), each, MPI_UINT64_T, sizes_.data(), each, MPI_UINT64_T,
                 MPI_COMM_WORLD);
    requests_.clear();
    for (std::size_t index = 0; index < in.size(); ++index) {
      const int rank = static_cast<int>(index) / each;
      in[index].resize(sizes_[index]);
      in_pieces(std::span{in[index]}, [&](void* piece, int size) {
        MPI_Irecv(piece, size, MPI_BYTE, rank, kMail, MPI_COMM_WORLD, &requests_.emplace_back());
      });
      in_pieces(std::span{out[index]}, [&](const void* piece, int size) {
        MPI_Isend(piece, size, MPI_BYTE, rank, kMail, MPI_COMM_WORLD, &requests_.emplace_back());
      });
    }
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
  }

  void abort(int status) override {
    MPI_Abort(MPI_COMM_WORLD, status);
    std::_Exit(status);
  }

 private:
  int own_ = 0;
  int count_ = 0;
  int count_here_ = 0;
  std::vector<std::uint64_t> sent_sizes_;
  std::vector<std::uint64_t> sizes_;
  std::vector<MPI_Request> requests_;
};

}  // namespace
}  // namespace weft::runtime

weft::runtime::Ranks* weft_join_mpi() { return new weft::runtime::MpiRanks; }
