#include "recorder/naming/node_manager.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "recorder/os/log.h"
#include "schema/model/quantity.h"
#include "schema/model/time.h"

namespace headroom {
namespace {

// A finished container is listed for about one heartbeat, which is a second.
constexpr int64_t kNodeManagerPollMs = kSecondMs;
constexpr int64_t kNodeInfoRefreshMs = 30 * kSecondMs;
constexpr int64_t kYarnNoExitCode = -1000;

// No node has 2 PiB, and far more would not fit a column of bytes.
std::optional<double> PlausibleMegabytes(JsonView megabytes) {
  const std::optional<double> amount = megabytes.Number();
  return amount >= 1 && amount <= INT32_MAX ? amount : std::nullopt;
}

std::optional<double> YarnMegabytes(JsonView megabytes) {
  const std::optional<double> amount = PlausibleMegabytes(megabytes);
  return amount ? std::optional(*amount * kMiB) : std::nullopt;
}

// Both totals are whole megabytes. The setting is taken to be the shortest number that gives them.
double VmemRatioOfTotals(double vmem_mb, double pmem_mb) {
  for (const double scale : {10, 100, 1000}) {
    const double ratio = std::round(vmem_mb / pmem_mb * scale) / scale;
    if (std::abs((ratio * pmem_mb) - vmem_mb) <= 1) return ratio;
  }
  return vmem_mb / pmem_mb;
}

}  // namespace

std::optional<nlohmann::json> NodeManager::Ask(std::string_view path, JsonFields fields,
                                               const std::stop_token& stop) {
  const HttpReply reply = http_.Get(url_, path, stop);
  std::optional<nlohmann::json> json;
  if (reply.status == 200) json = PickJson(reply.body, fields);
  if (!json && !stop.stop_requested()) {
    LogOnce(fmt::format("no answer from the NodeManager at {}, which will be asked again: {}",
                        url_.base, reply.status == 200 ? "the reply is not JSON" : reply.trouble));
  }
  return json;
}

int64_t NodeManager::Poll(int64_t now_ms, const std::stop_token& stop) {
  // The ratio comes first, so that no container's limit is told with the wrong one.
  if (now_ms >= info_due_ms_) {
    if (const auto reply = Ask("/ws/v1/node/info", {"nodeInfo"}, stop)) {
      TakeNodeInfo(JsonView(*reply)["nodeInfo"]);
      info_due_ms_ = now_ms + kNodeInfoRefreshMs;
    }
  }
  if (const auto reply = Ask("/ws/v1/node/containers", {"containers", "container"}, stop)) {
    TakeContainers(JsonView(*reply));
  } else {
    // It may be restarting, with another capacity.
    info_due_ms_ = 0;
  }
  return kNodeManagerPollMs;
}

void NodeManager::TakeNodeInfo(JsonView info) {
  // Despite their names, these are what it may hand out.
  const JsonView pmem = info["totalPmemAllocatedContainersMB"];
  const std::optional<double> pmem_mb = PlausibleMegabytes(pmem);
  const std::optional<double> vmem_mb = PlausibleMegabytes(info["totalVmemAllocatedContainersMB"]);
  if (!pmem_mb) return;
  view_.node_id = info["id"].Text();
  view_.grant = {YarnMegabytes(pmem), info["totalVCoresAllocatedContainers"].Positive()};
  if (vmem_mb) view_.vmem_ratio = VmemRatioOfTotals(*vmem_mb, *pmem_mb);
}

void NodeManager::TakeContainers(JsonView reply) {
  // Versions differ in how they wrap a list, and most of all an empty one.
  JsonView list = reply["containers"].exists() ? reply["containers"] : reply;
  if (list["container"].exists()) list = list["container"];
  view_.containers.clear();
  for (const JsonView item : list.Items()) {
    const std::string id = item["id"].Text();
    if (id.empty()) continue;
    std::optional<int64_t> exit_code = item["exitCode"].Integer();
    // A relaunched container runs with the code of its previous run.
    if (exit_code == kYarnNoExitCode || item["state"].RawText() == "RUNNING") exit_code.reset();
    view_.containers[id] = {item["user"].Text(), item["executionType"].Text(),
                            YarnMegabytes(item["totalMemoryNeededMB"]),
                            item["totalVCoresNeeded"].Positive(), exit_code};
  }
}

}  // namespace headroom
