#include "tools/reports/yarn_status.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "schema/model/quantity.h"

namespace headroom {
namespace {

constexpr int64_t kNoExitStatusYet = -1000;  // YARN's ContainerExitStatus.INVALID

std::optional<double> WholeMib(std::optional<double> bytes) {
  return bytes ? std::optional(std::floor(*bytes / kMiB)) : std::nullopt;
}

Json ContainerStatusJson(const ContainerStatus& status) {
  const Container& container = status.container;
  const Identity& identity = container.identity;
  const Summary& used = status.usage.summary;
  Json attributes{{"HOST", container.node}};
  const std::optional<double> pmem_mib = WholeMib(used.Mean(Metric::kMemory));
  const std::optional<double> vmem_mib = WholeMib(used.Mean(Metric::kVmem));
  if (const std::optional<double> cores = used.Mean(Metric::kCpu); cores && pmem_mib) {
    attributes["RESOURCE_UTILIZATION"] =
        fmt::format("{:.0f},{},{:.2f}", *pmem_mib, vmem_mib ? fmt::format("{:.0f}", *vmem_mib) : "",
                    *cores * 100);
  }
  const Allocation claim = status.limits.Claimed();
  return {{"container_id", identity.runtime == "yarn" ? identity.runtime_id : identity.name},
          {"state", status.exited() ? "COMPLETE" : "RUNNING"},
          {"exit_status", !status.exited() ? kNoExitStatusYet
                                           : container.ending.exit_code.value_or(kNoExitStatusYet)},
          {"capability",
           {{"memory", NumberJson(WholeMib(claim.memory_bytes))},
            {"vCores", NumberJson(claim.vcores)}}},
          {"execution_type", status.limits.requests.opportunistic ? "OPPORTUNISTIC" : "GUARANTEED"},
          {"host", container.node},
          {"container_attributes", attributes}};
}

}  // namespace

void WriteYarnStatus(const Status& status, const Sink& sink) {
  DataWriter writer(WindowJson(status.plan), "containers", {}, Format::kJson, sink);
  status.ForEach([&](const ContainerStatus& each) { writer.Add(ContainerStatusJson(each)); });
  writer.Finish();
}

}  // namespace headroom
