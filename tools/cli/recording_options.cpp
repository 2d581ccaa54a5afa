#include "tools/cli/recording_options.h"

#include <fmt/core.h>

#include "schema/model/error.h"
#include "schema/model/text.h"
#include "tools/cli/naming_options.h"

namespace headroom {
namespace {

std::vector<std::string> CgroupGlobs(const Arguments& arguments, const std::string& name) {
  constexpr std::string_view kMount = "/sys/fs/cgroup/";
  std::vector<std::string> globs = arguments.All(name);
  for (std::string& glob : globs) {
    if (glob.starts_with(kMount)) glob.erase(0, kMount.size());
    glob.erase(0, glob.find_first_not_of('/'));
    glob.erase(glob.find_last_not_of('/') + 1);
    if (glob.empty()) {
      throw UsageError(
          fmt::format("--{} takes a path below the cgroup mount, such as 'lab/*'", name));
    }
  }
  return globs;
}

int64_t AgeMsOf(const Arguments& arguments, const std::string& name, int64_t default_ms,
                int64_t least_ms = kSecondMs) {
  if (ToLower(arguments.Text(name).value_or("")) == "forever") return kForever;
  return arguments.DurationMs(name, least_ms).value_or(default_ms);
}

}  // namespace

Options CollectorFlags() {
  return Concatenate(
      {{{"interval", "DURATION", "Time between samples (default 5s, at least 100ms)"},
        {"cgroup", "GLOB",
         "Also record each cgroup that matches, such as 'lab/*' (** crosses folders)", true},
        {"exclude", "GLOB", "Leave out cgroups whose path or last part matches", true},
        {"yarn-local-dir", "DIR",
         "Find YARN containers by the pid files in this one of yarn.nodemanager.local-dirs", true},
        {"vmem", "", "Record vmem_bytes for every cgroup, by reading each of its processes"},
        {"host-root", "DIR", "Where the host's /proc, /sys, /run and /var are (default /)"},
        {"node-name", "NAME", "This machine's name (default: its host name)"},
        {"node-memory", "SIZE", "Memory that a scheduler may hand out (default: all)"},
        {"node-vcores", "N", "Vcores that a scheduler may hand out (default: one per CPU)"},
        {"partition", "NAME", "The partition or node label that this machine is in"}},
       NamingFlags()});
}

CollectorOptions CollectorOptionsOf(const Arguments& arguments) {
  CollectorOptions options;
  options.interval_ms = arguments.DurationMs("interval", 100).value_or(options.interval_ms);
  if (options.interval_ms > kDayMs) arguments.Reject("interval", "at most 1d");
  options.cgroups = CgroupGlobs(arguments, "cgroup");
  options.excludes = CgroupGlobs(arguments, "exclude");
  options.host_root = arguments.Text("host-root").value_or("/");
  if (options.host_root.empty()) arguments.Reject("host-root", "a folder");
  for (const std::string& folder : arguments.All("yarn-local-dir")) {
    if (folder.empty()) throw UsageError("--yarn-local-dir takes a folder, not ''");
    options.yarn_local_dirs.emplace_back(folder);
  }
  options.vmem = arguments.Has("vmem");
  options.node_name = arguments.Text("node-name").value_or("");
  options.node_grant = {arguments.SizeBytes("node-memory", kMiB), arguments.Cores("node-vcores"),
                        arguments.Text("partition").value_or("")};
  options.naming = NamingOptionsOf(arguments);
  return options;
}

Options RetentionFlags() {
  return {
      {"retain-raw", "DURATION", "Keep samples as plain rows this long, or forever (default 48h)"},
      {"retain-packed", "DURATION",
       "Then keep them packed up to this age, or forever; 0 turns it off (default 14d)"},
      {"retain-5m", "DURATION", "Keep five-minute rollups this long, or forever (default 35d)"},
      {"retain-1h", "DURATION", "Keep hourly rollups this long, or forever (default 400d)"},
      {"max-size", "SIZE", "Most that the file and its WAL may take (default 2Gi)"}};
}

RetentionPolicy RetentionOf(const Arguments& arguments, RetentionPolicy policy) {
  policy.raw_ms = AgeMsOf(arguments, "retain-raw", policy.raw_ms);
  if (arguments.Has("retain-packed")) policy.packed_ms = AgeMsOf(arguments, "retain-packed", 0, 0);
  policy.five_minutes_ms = AgeMsOf(arguments, "retain-5m", policy.five_minutes_ms);
  policy.hourly_ms = AgeMsOf(arguments, "retain-1h", policy.hourly_ms);
  policy.max_size_bytes = arguments.SizeBytes("max-size", kMiB).value_or(policy.max_size_bytes);
  return policy;
}

}  // namespace headroom
