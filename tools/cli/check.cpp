#include <fmt/core.h>

#include <map>

#include "recorder/collect/host_probe.h"
#include "recorder/os/clock.h"
#include "recorder/os/log.h"
#include "recorder/sources/cgroup_mounts.h"
#include "schema/model/text.h"
#include "tools/cli/recording_options.h"
#include "tools/cli/shared_options.h"
#include "tools/reports/checkup.h"

namespace headroom {
namespace {

void CheckHost(const CollectorOptions& options, Checkup& checkup) {
  using enum Checkup::Result;
  const HostProbe probe = ProbeHost(options);
  if (probe.cgroup_version == "none") {
    checkup.checks.push_back({"host", "cgroups", kFailed, NoCgroupsMessage(options.host_root)});
    return;
  }
  checkup.checks.push_back({"host", "cgroups", kOk, probe.cgroup_version});
  for (const Capability& capability : probe.capabilities) {
    checkup.checks.push_back(
        {"host", capability.source, capability.available ? kOk : kWarning, capability.detail});
  }
  std::map<std::string, int> by_runtime;
  for (const Observation& each : probe.batch.containers) {
    ++by_runtime[checkup.discovered.emplace_back(*each.identity).runtime];
  }
  std::vector<std::string> counts;
  counts.reserve(by_runtime.size());
  for (const auto& [runtime, count] : by_runtime)
    counts.push_back(fmt::format("{} {}", count, runtime));
  checkup.checks.push_back(
      {"host", "containers", counts.empty() ? kWarning : kOk,
       counts.empty()
           ? "none found; give `check` the recorder's --cgroup or --config, if it has any"
           : Join(counts, ", ")});
  checkup.unmatched_cgroups = probe.unmatched;
}

int RunCheck(const Arguments& arguments) {
  const Output output = OutputOf(arguments);
  const std::vector<std::filesystem::path> files = DatabaseFiles(DatabasesOf(arguments));
  Checkup checkup;
  CheckHost(CollectorOptionsOf(arguments), checkup);
  for (const std::filesystem::path& file : files) {
    std::error_code unreadable;
    if (!std::filesystem::exists(file, unreadable) && !unreadable) {
      checkup.checks.push_back(
          {file, "file", Checkup::Result::kWarning, "does not exist; `headroom record` makes it"});
    } else {
      checkup.AddFile(ExamineFile(file), SystemClock().Now().unix_ms);
    }
  }
  Print(RenderCheckup(checkup, output));
  for (const Checkup::Check& check : checkup.checks) {
    if (check.result != Checkup::Result::kFailed) continue;
    Log(check.detail.starts_with(check.subject + " ")
            ? check.detail
            : fmt::format("{}: {}", check.subject, check.detail));
  }
  return checkup.failed() ? 1 : 0;
}

}  // namespace

Command CheckCommand() {
  return {"check",
          "",
          "What this host offers and lacks, and the health of the file and its recorder",
          {{"", "start here when a figure is missing"}},
          Concatenate({{DatabasesOption()}, CollectorFlags(), {FormatOption()}}),
          RunCheck};
}

}  // namespace headroom
