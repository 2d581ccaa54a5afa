#include "recorder/naming/yarn.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "recorder/naming/path_words.h"
#include "recorder/naming/snapshots.h"
#include "schema/model/cgroup_path.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr double kYarnDefaultVmemRatio = 2.1;

YarnContainer YarnContainerInCgroup(const LookupRequest& request) {
  YarnContainer container{.memory_bytes = request.limits.memory_bytes.own};
  if (const std::optional<double> weight = request.limits.cpu_weight) {
    // An opportunistic container gets the least that the kernel allows, whatever its vcores.
    const bool opportunistic = *weight <= (request.cpu_weight_is_shares ? 2 : 1);
    container.execution_type = opportunistic ? "OPPORTUNISTIC" : "GUARANTEED";
    if (!opportunistic) container.vcores = *weight / (request.cpu_weight_is_shares ? 1024 : 100);
  }
  return container;
}

// The name of the hierarchy is a setting, and the id is unmistakable without it.
std::optional<Classification> ClassifyYarn(std::string_view path) {
  const std::string application = YarnApplicationOf(LeafOf(path));
  if (application.empty()) return std::nullopt;
  const std::string id(LeafOf(path));
  return Classification{.description = {.runtime = "yarn",
                                        .runtime_id = id,
                                        .name = id,
                                        .workload = application,
                                        .labels = {{"application", application}}}};
}

}  // namespace

std::string YarnApplicationOf(std::string_view container_id) {
  std::string_view rest = Between(container_id, "container_", "");
  if (rest.ends_with('_')) return "";
  if (rest.starts_with('e') && !ParseDigits(TakeUntil(rest, '_').substr(1))) return "";
  std::array<int64_t, 4> numbers{};
  for (int64_t& number : numbers) {
    number = ParseDigits(TakeUntil(rest, '_')).value_or(-1);
    if (number < 0) return "";
  }
  return rest.empty() ? fmt::format("application_{}_{:04}", numbers[0], numbers[1]) : "";
}

double YarnVmemLimitBytes(double memory_bytes, double ratio) {
  return std::trunc(static_cast<float>(memory_bytes) * static_cast<float>(ratio));
}

NextLook LookUpYarn(const NodeManagerView& node_manager,
                    const ResourceManagerView& resource_manager, ResolverState& state) {
  Description& description = state.description;
  const auto listed = node_manager.containers.find(description.runtime_id);
  if (listed != node_manager.containers.end()) state.yarn = listed->second;
  const YarnContainer& told = state.yarn;
  const YarnContainer seen = YarnContainerInCgroup(state.request);

  const std::string& type = told.execution_type.empty() ? seen.execution_type : told.execution_type;
  Requests& requests = description.requests;
  requests = {.memory_bytes = told.memory_bytes ? told.memory_bytes : seen.memory_bytes,
              .vcores = told.vcores ? told.vcores : seen.vcores,
              .opportunistic = type == "OPPORTUNISTIC"};
  description.memory_limit_bytes = told.memory_bytes;
  if (requests.memory_bytes) {
    description.vmem_limit_bytes = YarnVmemLimitBytes(
        *requests.memory_bytes, node_manager.vmem_ratio.value_or(kYarnDefaultVmemRatio));
    // A giant ratio is a way to turn the limit off.
    if (description.vmem_limit_bytes >= 0x1p62) description.vmem_limit_bytes.reset();
  }
  description.exit_code = told.exit_code;

  Labels& labels = description.labels;
  const auto application = resource_manager.applications.find(description.workload);
  if (application != resource_manager.applications.end()) {
    for (const auto& [key, value] : application->second) labels[key] = value;
  }
  if (!type.empty()) labels["execution_type"] = type;
  if (!told.user.empty()) labels["user"] = told.user;
  if (!resource_manager.partition.empty()) labels["partition"] = resource_manager.partition;
  return NextLook::kNever;
}

constinit const Runtime kYarnRuntime{
    .name = "yarn",
    .classify = ClassifyYarn,
    .look_up =
        [](HostFiles& /*files*/, Snapshots& snapshots, ResolverState& state) {
          return LookUpYarn(*snapshots.node_manager.Get(), *snapshots.resource_manager.Get(),
                            state);
        },
    .snapshots_version =
        [](const Snapshots& snapshots) {
          return snapshots.node_manager.version() + snapshots.resource_manager.version();
        },
    .has_unique_workloads = true,
    .reads_home_folders = false};

}  // namespace headroom
