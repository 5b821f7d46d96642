#include "tests/soak/isolation.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <vector>

#include "core/errors.h"

namespace weft::soak {
namespace {

/// The child writes the experiment, the tested invariants, a refusal and a failure, each ended by a
/// NUL.
enum Field { kYaml, kTested, kRefusal, kFailure, kFields };

void write_field(int pipe, const std::string& text) { dprintf(pipe, "%s%c", text.c_str(), '\0'); }

[[noreturn]] void run_child(int pipe, const std::function<std::string()>& write,
                            const std::function<Verdict(const std::string&)>& judge) {
  const std::string yaml = write();
  write_field(pipe, yaml);
  Verdict verdict;
  std::string refusal;
  std::string failure;
  try {
    verdict = judge(yaml);
    failure = verdict.text();
  } catch (const InputError& error) {
    refusal = error.what();
  } catch (const std::exception& error) {
    failure = fmt::format("it threw: {}\n", error.what());
  }
  for (const std::string& field : {verdict.tested().to_string(), refusal, failure}) {
    write_field(pipe, field);
  }
  _exit(0);
}

std::vector<std::string> read_fields(int pipe) {
  std::vector<std::string> fields(1);
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = read(pipe, block.data(), block.size())) > 0;) {
    for (const char letter : std::string_view{block.data(), static_cast<std::size_t>(size)}) {
      if (letter == '\0') {
        fields.emplace_back();
      } else {
        fields.back() += letter;
      }
    }
  }
  fields.resize(kFields);
  return fields;
}

std::string cause_of_death(int status, std::chrono::seconds cpu_limit) {
  if (!WIFSIGNALED(status)) return fmt::format("it exited with {}\n", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGXCPU) {
    return fmt::format("it did not end in {} s of CPU time\n", cpu_limit.count());
  }
  return fmt::format("it died: {}\n", strsignal(WTERMSIG(status)));
}

}  // namespace

Attempt attempt_in_child(const std::function<std::string()>& write,
                         const std::function<Verdict(const std::string&)>& judge,
                         std::chrono::seconds cpu_limit) {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw EmulatorError(fmt::format("cannot start a process: {}", strerror(errno)));
  if (child == 0) {
    const auto limit = static_cast<rlim_t>(cpu_limit.count());
    const rlimit cpu{limit, limit + 1};
    const rlimit no_core{};
    setrlimit(RLIMIT_CPU, &cpu);
    setrlimit(RLIMIT_CORE, &no_core);
    run_child(ends[1], write, judge);
  }
  close(ends[1]);
  const std::vector<std::string> fields = read_fields(ends[0]);
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);

  using enum Attempt::End;
  if (status != 0) return {kFailed, fields[kYaml], cause_of_death(status, cpu_limit)};
  if (!fields[kRefusal].empty()) return {kRefused, fields[kYaml], fields[kRefusal]};
  return {fields[kFailure].empty() ? kPassed : kFailed, fields[kYaml], fields[kFailure],
          std::bitset<kInvariants>{fields[kTested]}};
}

}  // namespace weft::soak
