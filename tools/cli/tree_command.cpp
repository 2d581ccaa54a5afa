#include "tools/cli/tree_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "recorder/agent/delivery.h"
#include "recorder/naming/yarn.h"
#include "recorder/os/log.h"
#include "recorder/os/partial_file.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/cli/shared_options.h"
#include "tools/reports/run_summary.h"

namespace headroom {
namespace {

constexpr double kDefaultVmemRatio = 2.1;

Labels TreeLabelsOf(const Arguments& arguments) {
  Labels labels;
  for (const auto& [key, value] : arguments.Pairs("label")) {
    if (ValidUtf8(key).size() + ValidUtf8(value).size() > kLongestAgentLabelBytes) {
      throw UsageError(fmt::format("a --label may have {} bytes at most", kLongestAgentLabelBytes));
    }
    labels[ValidUtf8(key)] = ValidUtf8(value);
  }
  if (labels.size() > kMostAgentLabels) {
    throw UsageError(fmt::format("--label may be given {} times at most", kMostAgentLabels));
  }
  return labels;
}

std::optional<double> TreeCoresOf(const Arguments& arguments, const std::string& name) {
  const std::optional<double> cores = arguments.Cores(name);
  if (cores && (*cores < kFewestAgentCores || *cores > kMostAgentCores)) {
    arguments.Reject(name, fmt::format("a number from 1m to {}", kMostAgentCores));
  }
  return cores;
}

// A user who may only read the system's file still gets into it through its recorder.
std::filesystem::path TreeDatabaseOf(const Arguments& arguments) {
  try {
    const std::filesystem::path readable = DatabaseOf(arguments);
    return RecorderTakesAgents(readable) ? readable : DatabaseToRecord(arguments);
  } catch (const UsageError& failure) {
    if (arguments.Has("db")) throw;
    Log(fmt::format("cannot record: {}", failure.what()));
    return {};
  }
}

void WriteRunSummary(const std::string& file, const RunSummary& summary) {
  try {
    ReplaceFile(file, summary.JsonText());
  } catch (const Error& failure) {
    Log(fmt::format("--summary: {}", failure.what()));  // The command's exit status stands.
  }
}

}  // namespace

Options TreeFlags() {
  return {
      DatabaseOption(),
      {"name", "NAME", "What to record it as (default: the program's name)"},
      {"label", "KEY=VALUE", "A label to group and filter by; user is always you", true},
      {"interval", "DURATION", "Time between samples (default 1s, at least 100ms)"},
      {"summary", "FILE", "Also write the summary there, as JSON"},
      {"memory", "SIZE", "A memory limit to compare with; no limit is enforced"},
      {"cpus", "N", "A CPU limit to compare with"},
      {"vcores", "N", "The vcores that it was granted"},
      {"vmem-ratio", "RATIO", "The limit on address space is --memory times this (default 2.1)"},
      {"memory-basis", "BASIS",
       "rss (default), or pss, which divides shared pages but is slow for huge processes"}};
}

AgentSpec AgentSpecOf(const Arguments& arguments) {
  AgentSpec spec{.name = ValidUtf8(arguments.Text("name").value_or("")),
                 .labels = TreeLabelsOf(arguments),
                 .pss = arguments.Choice("memory-basis", {"rss", "pss"}) == "pss",
                 .interval_ms = arguments.DurationMs("interval", 100).value_or(kSecondMs),
                 .memory_bytes = arguments.SizeBytes("memory"),
                 .cpu_cores = TreeCoresOf(arguments, "cpus"),
                 .vcores = TreeCoresOf(arguments, "vcores")};
  if (spec.interval_ms > kDayMs) arguments.Reject("interval", "at most 1d");
  if (arguments.Has("name") && (spec.name.empty() || spec.name.size() > kLongestAgentNameBytes)) {
    arguments.Reject("name", fmt::format("1 to {} bytes", kLongestAgentNameBytes));
  }
  const double ratio = arguments.Number("vmem-ratio").value_or(kDefaultVmemRatio);
  if (ratio < 1 || ratio > 1e6) arguments.Reject("vmem-ratio", "a number from 1 to a million");
  if (spec.memory_bytes) {
    if (*spec.memory_bytes > kMostAgentBytes) arguments.Reject("memory", "a smaller size");
    if (const std::string size = arguments.Text("memory").value_or("");
        *spec.memory_bytes < kMiB && ParseNumber(size)) {
      // Slurm and YARN take a bare number for mebibytes.
      Log(fmt::format("--memory {0} means {0} bytes: for mebibytes, write {0}Mi", size));
    }
    spec.vmem_bytes = std::min(YarnVmemLimitBytes(*spec.memory_bytes, ratio), kMostAgentBytes);
  }
  return spec;
}

int RecordTree(const Arguments& arguments, AgentSpec spec,
               const std::function<AgentResult(const AgentOptions&)>& record) {
  RunSummary summary;
  const AgentOptions options{TreeDatabaseOf(arguments), std::move(spec),
                             [&](const Batch& batch) { summary.Add(batch); }};
  const AgentResult result = record(options);
  const std::string text = summary.Text(result.stored ? options.database.string() : "");
  // A closed stderr must not change the command's exit status.
  static_cast<void>(std::fputs(text.c_str(), stderr));
  if (const auto file = arguments.Text("summary")) WriteRunSummary(*file, summary);
  return result.exit_code;
}

}  // namespace headroom
