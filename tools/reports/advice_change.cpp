#include "tools/reports/advice_change.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "schema/model/quantity.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// YAML also forbids the two non-characters that a terminal does not mind.
std::string OnOneLine(std::string_view text) {
  return ReplaceAll(ReplaceAll(Printable(text), "\uFFFE", R"(\xef\xbf\xbe)"), "\uFFFF",
                    R"(\xef\xbf\xbf)");
}

std::string QuoteForYaml(std::string_view text) {
  return '"' + ReplaceAll(ReplaceAll(OnOneLine(text), "\\", "\\\\"), "\"", "\\\"") + '"';
}

std::string QuoteForShell(std::string_view text) {
  return "'" + ReplaceAll(OnOneLine(text), "'", R"('\'')") + "'";
}

int64_t WholeMebibytes(double bytes) { return std::llround(std::ceil(bytes / kMiB)); }

int64_t ScaledCores(double cores, double per_core, int64_t least = 1, int64_t most = INT64_MAX) {
  return std::clamp<int64_t>(std::llround(cores * per_core), least, most);
}

std::string KubernetesAmounts(const char* key, std::optional<double> bytes,
                              std::optional<double> cores) {
  if (!bytes && !cores) return "";
  std::string text = fmt::format("  {}:\n", key);
  if (cores) text += fmt::format("    cpu: {}m\n", ScaledCores(*cores, 1000));
  if (bytes) text += fmt::format("    memory: {}Mi\n", WholeMebibytes(*bytes));
  return text;
}

// One document, which is an entry of a pod's `containers`.
std::string KubernetesChange(const WorkloadAdvice& each) {
  const Sizing& advised = each.advised;
  const std::string container = each.replicas.front().ValueOf("container");
  return fmt::format(
      "name: {}\nresources:\n{}{}", QuoteForYaml(container.empty() ? each.workload : container),
      KubernetesAmounts("requests", advised.memory_request_bytes, advised.cpu_request_cores),
      KubernetesAmounts("limits", advised.memory_limit_bytes, advised.cpu_limit_cores));
}

std::string DockerChange(const WorkloadAdvice& each) {
  const Sizing& advised = each.advised;
  std::string text = "docker update";
  if (advised.memory_limit_bytes) {
    // Docker refuses a limit above the present --memory-swap, whose default is twice the limit.
    const int64_t limit_mib = WholeMebibytes(*advised.memory_limit_bytes);
    text += fmt::format(" --memory {}m --memory-swap {}m", limit_mib, 2 * limit_mib);
  }
  constexpr int64_t kLeastReservationMib = 6;
  if (const int64_t request_mib = WholeMebibytes(advised.memory_request_bytes.value_or(0));
      request_mib >= kLeastReservationMib) {
    text += fmt::format(" --memory-reservation {}m", request_mib);
  }
  if (advised.cpu_request_cores) {
    text +=
        fmt::format(" --cpu-shares {}", ScaledCores(*advised.cpu_request_cores, 1024, 2, 262'144));
  }
  if (advised.cpu_limit_cores) text += fmt::format(" --cpus {}", *advised.cpu_limit_cores);
  std::set<std::string> names;
  for (const Container& replica : each.replicas) names.insert(replica.identity.name);
  text += " --";
  for (const std::string& name : names) text += " " + QuoteForShell(name);
  return text + "\n";
}

// A unit's cgroup has its name as systemd spells it, escapes and all.
std::string UnitOf(const Identity& identity) {
  const std::string leaf = identity.cgroup.substr(identity.cgroup.rfind('/') + 1);
  const bool is_unit =
      leaf.ends_with(".service") || leaf.ends_with(".scope") || leaf.ends_with(".slice");
  return is_unit ? leaf : identity.name;
}

std::string SystemdChange(const WorkloadAdvice& each) {
  const Sizing& advised = each.advised;
  std::string properties;
  if (advised.memory_limit_bytes) {
    properties += fmt::format(" MemoryMax={}M", WholeMebibytes(*advised.memory_limit_bytes));
  }
  if (advised.memory_request_bytes) {
    properties += fmt::format(" MemoryLow={}M", WholeMebibytes(*advised.memory_request_bytes));
  }
  if (advised.cpu_request_cores) {
    properties +=
        fmt::format(" CPUWeight={}", ScaledCores(*advised.cpu_request_cores, 100, 1, 10'000));
  }
  if (advised.cpu_limit_cores) {
    properties += fmt::format(" CPUQuota={}%", ScaledCores(*advised.cpu_limit_cores, 100));
  }
  std::set<std::string> units;
  for (const Container& replica : each.replicas) units.insert(UnitOf(replica.identity));
  std::string text;
  for (const std::string& unit : units) {
    text += fmt::format("systemctl set-property -- {}{}\n", QuoteForShell(unit), properties);
  }
  return text;
}

std::string SbatchChange(const WorkloadAdvice& each) {
  const Sizing& advised = each.advised;
  std::string text;
  if (advised.memory_limit_bytes) {
    text += fmt::format("#SBATCH --mem={}M\n", WholeMebibytes(*advised.memory_limit_bytes));
  }
  if (advised.cpu_request_cores) {
    text += fmt::format("#SBATCH --cpus-per-task={:.0f}\n", std::ceil(*advised.cpu_request_cores));
  }
  return text;
}

struct ChangeFormat {
  std::string_view name;
  std::string (*render)(const WorkloadAdvice&);
  std::string_view opening;  // Before each workload that has advice.
};
constexpr std::array kChangeFormats{
    ChangeFormat{"kubernetes", KubernetesChange, "---\n"}, ChangeFormat{"docker", DockerChange, ""},
    ChangeFormat{"systemd", SystemdChange, ""}, ChangeFormat{"sbatch", SbatchChange, ""}};

}  // namespace

std::vector<std::string> ChangeFormats() {
  std::vector<std::string> names;
  names.reserve(kChangeFormats.size());
  for (const ChangeFormat& each : kChangeFormats) names.emplace_back(each.name);
  return names;
}

std::string RenderChange(const Advice& advice, const std::string& format) {
  const ChangeFormat& chosen = *std::ranges::find(kChangeFormats, format, &ChangeFormat::name);
  std::string text;
  for (const WorkloadAdvice& each : advice.workloads) {
    const bool advised = each.advised.memory_limit_bytes || each.advised.cpu_request_cores;
    if (!text.empty()) text += "\n";
    if (advised) text += chosen.opening;
    text += fmt::format("# {}: {}\n", OnOneLine(each.workload), each.advised.reason);
    if (advised) text += chosen.render(each);
  }
  return text;
}

}  // namespace headroom
