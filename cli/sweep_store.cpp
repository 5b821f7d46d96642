#include "cli/sweep_store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <isa-l/crc64.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <fstream>

#include "cli/draft.h"
#include "cli/input_files.h"
#include "runtime/whole_file.h"

namespace weft::cli {
namespace {

constexpr const char* kRunRecord = "sweep-run.json";
constexpr const char* kPartialEnding = ".partial";

/// CRC-64/XZ in hex; empty if the stream cannot be read.
std::string digest_of(std::istream&& stream) {
  std::uint64_t sum = 0;
  for (std::vector<char> piece(1 << 16); stream;) {
    stream.read(piece.data(), std::ssize(piece));
    sum = crc64_ecma_refl(sum, reinterpret_cast<const unsigned char*>(piece.data()),
                          static_cast<std::uint64_t>(stream.gcount()));
  }
  return stream.eof() && !stream.bad() ? fmt::format("{:016x}", sum) : "";
}

std::string digest_of_file(const std::filesystem::path& path) {
  return digest_of(std::ifstream{path, std::ios::binary});
}

}  // namespace

std::string measurement_text(const Measurement& run) {
  const Json fields{{"seed", run.seed.value_or(0)}, {"status", static_cast<int>(run.status)},
                    {"reason", run.reason},         {"findings", run.findings},
                    {"values", run.values},         {"random", run.random}};
  return fields.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Measurement parse_measurement(const std::string& text) {
  const Json fields = Json::parse(text);
  return {fields.at("seed").get<std::int64_t>(),
          static_cast<RunStatus>(fields.at("status").get<int>()),
          fields.at("reason").get<std::string>(),
          fields.at("findings").get<std::vector<std::string>>(),
          fields.at("values").get<std::map<std::string, double>>(),
          fields.at("random").get<std::vector<std::string>>()};
}

std::string RunDigests::of(const experiment::Experiment& experiment) {
  std::vector<std::string> paths = input_files(experiment);
  // The version's number stays the same over many changes to the model.
  paths.emplace_back("/proc/self/exe");
  std::string text = WEFT_VERSION "\n" + resolved_yaml(experiment);
  for (const std::string& path : paths) {
    const auto [file, is_new] = files_.try_emplace(path);
    if (is_new) file->second = digest_of_file(path);
    text += file->second + "\n";
  }
  return digest_of(std::istringstream{text});
}

bool RunDigests::inputs_unchanged(const experiment::Experiment& experiment) const {
  return std::ranges::all_of(input_files(experiment), [&](const std::string& path) {
    return files_.contains(path) && files_.at(path) == digest_of_file(path);
  });
}

RunStore::RunStore(std::filesystem::path folder)
    : folder_(std::move(folder)), is_new_(access(folder_.c_str(), F_OK) != 0) {
  const std::filesystem::path runs = folder_ / "runs";
  make_output_folder(folder_);
  make_output_folder(runs);
  lock_ = runtime::Descriptor{
      runtime::check_call(open(runs.c_str(), O_RDONLY | O_CLOEXEC), "open the sweep's folder")};
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(
        fmt::format("--out {}: another sweep is writing there; wait for it, or name another folder",
                    folder_.string()));
  }
}

RunStore::~RunStore() {
  namespace files = std::filesystem;
  std::error_code ignored;
  for (files::directory_iterator entry{folder_ / "runs", ignored};
       entry != files::directory_iterator{}; entry.increment(ignored)) {
    if (entry->path().extension() == kPartialEnding) files::remove_all(entry->path(), ignored);
  }
  rmdir((folder_ / "runs").c_str());
  if (is_new_) rmdir(folder_.c_str());
}

std::optional<Measurement> RunStore::find(const std::string& digest) const {
  const std::filesystem::path folder = folder_ / path_of(digest);
  try {
    std::ifstream file{folder / kRunRecord};
    const Json record = Json::parse(file);
    if (record.at("digest") != digest) return std::nullopt;
    for (const auto& written : record.at("files").items()) {
      if (written.value() != digest_of_file(folder / written.key())) return std::nullopt;
    }
    return parse_measurement(record.at("measurement").dump());
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

void RunStore::put(const std::filesystem::path& folder, const std::string& digest,
                   const Measurement& run,
                   const std::function<void(const std::filesystem::path&)>& write) {
  const std::filesystem::path partial = folder / (path_of(digest) + kPartialEnding);
  std::filesystem::remove_all(partial);
  if (mkdir(partial.c_str(), 0777) != 0) runtime::cannot_write(partial, errno);
  write(partial);
  Json record{{"digest", digest}, {"measurement", Json::parse(measurement_text(run))}};
  for (const auto& entry : std::filesystem::recursive_directory_iterator{partial}) {
    if (entry.is_directory()) continue;
    record["files"][entry.path().lexically_relative(partial)] = digest_of_file(entry.path());
  }
  runtime::write_file(partial / kRunRecord, json_text(record));
  std::filesystem::remove_all(folder / path_of(digest));
  std::filesystem::rename(partial, folder / path_of(digest));
}

}  // namespace weft::cli
