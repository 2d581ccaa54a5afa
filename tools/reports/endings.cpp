#include "tools/reports/endings.h"

#include <fmt/core.h>

#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include "schema/model/text.h"
#include "tools/reports/answer.h"

namespace headroom {
namespace {

// By number, from 1. glibc can name them only from 2.32 on.
constexpr std::array<std::string_view, 31> kSignalNames{
    "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1", "SEGV",
    "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN", "TTOU",
    "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"};

// What the exit code does not say.
std::vector<std::string> CausesOf(const Ending& ending) {
  std::vector<std::string> causes;
  if (ending.stated_reason == EndReason::kEvicted) causes.emplace_back("evicted");
  if (ending.stated_reason == EndReason::kTimedOut) causes.emplace_back("timed out");
  if (ending.stated_reason == EndReason::kCancelled) causes.emplace_back("cancelled");
  if (ending.stated_reason == EndReason::kFailed && ending.exit_code.value_or(0) == 0) {
    causes.emplace_back("failed");
  }
  if (ending.oom_killed || ending.stated_reason == EndReason::kOomKilled) {
    causes.emplace_back(ending.inferred ? "OOM-killed (a guess)" : "OOM-killed");
  }
  return causes;
}

// "exit code 137 (SIGKILL)"
std::string DescribeExitCode(int64_t code) {
  static const std::map<int64_t, std::string> of_yarn{
      {-100, "aborted"},
      {-101, "disks failed"},
      {-102, "preempted"},
      {-103, "killed over its virtual memory limit"},
      {-104, "killed over its physical memory limit"},
      {-105, "killed by the application master"},
      {-106, "killed by the ResourceManager"},
      {-107, "killed after its application ended"},
      {-108, "killed by the container scheduler"},
      {-109, "killed for excess logs"}};
  if (of_yarn.contains(code)) return fmt::format("exit code {} (YARN: {})", code, of_yarn.at(code));
  if (code <= 128 || code > 128 + std::ssize(kSignalNames))
    return fmt::format("exit code {}", code);
  return fmt::format("exit code {} (SIG{})", code, kSignalNames.at(code - 129));
}

}  // namespace

std::string BriefEnding(const Ending& ending) {
  const std::vector<std::string> causes = CausesOf(ending);
  if (!causes.empty()) return Join(causes, ", ");
  return ending.exit_code ? fmt::format("exited {}", *ending.exit_code) : "exited";
}

std::string DescribeEnding(const Ending& ending) {
  std::vector<std::string> parts = CausesOf(ending);
  if (ending.exit_code) parts.push_back(DescribeExitCode(*ending.exit_code));
  if (parts.empty() && ending.reason() == EndReason::kCompleted) parts.emplace_back("completed");
  const std::string text = Join(parts, ", ");
  return ending.message.empty() ? text
                                : std::string(Trim(fmt::format("{} ({})", text, ending.message)));
}

std::string DescribeEndingOrItsLack(const Ending& ending) {
  const std::string text = DescribeEnding(ending);
  return text.empty() ? "exit code unknown" : text;
}

void AddEndingJson(Json& row, const Container& container, bool has_ended) {
  const Ending ending = has_ended ? container.ending : Ending();
  row["end_reason"] = has_ended ? Json(EndReasonName(ending.reason())) : Json();
  row["end_inferred"] = ending.inferred;
  row["end_message"] = ToJson(ToScalar(ending.message));
  row["exited"] = TimeJson(ending.exited_ms);
  row["restart_count"] = NumberJson(container.identity.restart_count);
  row["pause"] = container.identity.is_pause();
}

}  // namespace headroom
