#include "tools/reports/advice_change.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "queries/advice/platform.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/reports/advice_kubectl.h"
#include "tools/reports/answer.h"
#include "tools/reports/change_text.h"

namespace headroom {
namespace {

std::string QuoteForYaml(std::string_view text) {
  return '"' + ReplaceAll(ReplaceAll(OnOneLine(text), "\\", "\\\\"), "\"", "\\\"") + '"';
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
      "name: {}\nresources:\n{}{}",
      QuoteForYaml(container.empty() ? each.workload.name : container),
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
  // Docker refuses --cpus for a container that was given --cpu-quota, and the other way round.
  std::map<std::string, std::set<std::string>> names_by_option;
  for (const Container& replica : each.replicas) {
    std::string option;
    if (const std::optional<double> cores = advised.cpu_limit_cores) {
      option = replica.ValueOf("cpu_option") == "cpu-quota"
                   ? fmt::format(" --cpu-period 100000 --cpu-quota {}",
                                 ScaledCores(*cores, 100'000, 1000))
                   : fmt::format(" --cpus {}", *cores);
    }
    names_by_option[option].insert(replica.identity.name);
  }
  std::string commands;
  for (const auto& [option, names] : names_by_option) {
    commands.append(text).append(option).append(" --");
    for (const std::string& name : names) commands += " " + ShellWord(name);
    commands += "\n";
  }
  return commands;
}

// A unit's cgroup has its name as systemd spells it, escapes and all.
std::string UnitOf(const Identity& identity) {
  const std::string leaf = identity.cgroup.substr(identity.cgroup.rfind('/') + 1);
  const bool is_unit =
      leaf.ends_with(".service") || leaf.ends_with(".scope") || leaf.ends_with(".slice");
  return is_unit ? leaf : identity.name;
}

// A user's manager has units of the same names as the system's, such as dbus.service.
std::string ManagerOptionOf(const Container& container) {
  const std::string& cgroup = container.identity.cgroup;
  const size_t manager = cgroup.find("user@");
  if (manager == std::string::npos) return "";
  std::string_view rest =
      std::string_view(cgroup).substr(manager + std::string_view("user@").size());
  const std::string_view uid = TakeUntil(rest, '.');
  if (!rest.starts_with("service/")) return "";
  const std::string user = container.ValueOf("user");
  return " --user --machine " + ShellWord((user.empty() ? std::string(uid) : user) + "@");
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
  std::set<std::string> commands;
  for (const Container& replica : each.replicas) {
    commands.insert(fmt::format("systemctl{} set-property -- {}{}\n", ManagerOptionOf(replica),
                                ShellWord(UnitOf(replica.identity)), properties));
  }
  return Join(std::vector(commands.begin(), commands.end()), "");
}

std::string SbatchChange(const WorkloadAdvice& each) {
  const Sizing& advised = each.advised;
  std::string text;
  if (advised.memory_limit_bytes) {
    text +=
        fmt::format("# --mem is for each node: take out any --mem-per-cpu.\n#SBATCH --mem={}M\n",
                    WholeMebibytes(*advised.memory_limit_bytes));
  }
  if (!advised.whole_cpus) return text;
  const double cpus = *advised.whole_cpus;
  const std::optional<double> tasks = cpus == 1 ? 1 : TasksOf(each.replicas.front(), each.current);
  if (tasks)
    return text + fmt::format("#SBATCH --cpus-per-task={:.0f}\n", std::ceil(cpus / *tasks));
  // With --ntasks=32, a count for the whole job would be multiplied by 32.
  return text +
         fmt::format(
             "# All its tasks on a node need {0:.0f} CPUs, and their number is not recorded. "
             "For one task:\n##SBATCH --cpus-per-task={0:.0f}\n",
             cpus);
}

// `opening` goes before each workload that has advice.
std::vector<std::string> ChangesOf(const Advice& advice,
                                   std::string (*render)(const WorkloadAdvice&),
                                   const std::string& opening = "") {
  std::vector<std::string> changes;
  changes.reserve(advice.workloads.size());
  for (const WorkloadAdvice& each : advice.workloads) {
    changes.push_back(each.advised.has_numbers() ? opening + ReasonComment(each) + render(each)
                                                 : ReasonComment(each));
  }
  return changes;
}

struct ChangeFormat {
  std::string_view name;
  std::vector<std::string> (*render)(const Advice&);
};

constexpr std::array kChangeFormats{
    ChangeFormat{"kubectl", KubectlPatches},
    ChangeFormat{"kubernetes",
                 [](const Advice& advice) { return ChangesOf(advice, KubernetesChange, "---\n"); }},
    ChangeFormat{"docker", [](const Advice& advice) { return ChangesOf(advice, DockerChange); }},
    ChangeFormat{"systemd", [](const Advice& advice) { return ChangesOf(advice, SystemdChange); }},
    ChangeFormat{"sbatch", [](const Advice& advice) { return ChangesOf(advice, SbatchChange); }}};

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
  for (const std::string& sentence : DescribeOmissions(advice.plan.omissions)) {
    text += fmt::format("# {}\n", OnOneLine(sentence));
  }
  return text + (text.empty() ? "" : "\n") + Join(chosen.render(advice), "\n");
}

}  // namespace headroom
