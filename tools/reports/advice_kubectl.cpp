#include "tools/reports/advice_kubectl.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "queries/advice/platform.h"
#include "schema/model/json.h"
#include "schema/model/text.h"
#include "tools/reports/change_text.h"

namespace headroom {
namespace {

struct PatchTarget {
  std::string cluster;
  std::string name_space;
  std::string name;
  std::string kind;  // Empty if it cannot be told.
  bool is_kind_guessed = false;

  auto operator<=>(const PatchTarget&) const = default;
};

struct PatchableKind {
  std::string_view kind;
  const char* pod_spec;  // A JSON pointer.
  std::string_view options;
};

constexpr auto kPatchableKinds = std::to_array<PatchableKind>({
    {"Deployment", "/spec/template/spec"},
    {"StatefulSet", "/spec/template/spec"},
    {"DaemonSet", "/spec/template/spec"},
    {"ReplicaSet", "/spec/template/spec"},
    {"ReplicationController", "/spec/template/spec"},
    {"CronJob", "/spec/jobTemplate/spec/template/spec"},
    {"Pod", "/spec", " --subresource=resize"},
});

// Each controller names its pods in its own way: OWNER-0, OWNER-x2k8p, OWNER-HASH-x2k8p, or
// OWNER-MINUTES-x2k8p with the minutes since 1970.
std::string GuessOwnerKind(const Container& replica, const std::string& owner) {
  const std::string pod = replica.ValueOf("pod");
  if (pod == owner) return "Pod";
  if (!pod.starts_with(owner + "-")) return "";
  std::string_view rest = std::string_view(pod).substr(owner.size() + 1);
  if (ToLower(replica.node).starts_with(rest.substr(0, rest.find('.')))) return "Node";
  const std::string_view first = TakeUntil(rest, '-');
  const bool is_number = first.find_first_not_of("0123456789") == std::string_view::npos;
  if (!rest.empty())
    return is_number && first.size() == 8 && first[0] < '4' ? "CronJob" : "Deployment";
  if (is_number && first.size() < 5) return "StatefulSet";
  if (first.size() != 5) return "";
  return replica.ending.reason() == EndReason::kCompleted ? "Job" : "DaemonSet";
}

// Nothing for what is no container of a pod.
std::optional<PatchTarget> TargetOf(const WorkloadAdvice& each) {
  const Container& replica = each.replicas.front();
  PatchTarget target{replica.ValueOf("cluster"), replica.ValueOf("namespace")};
  const std::string container = replica.ValueOf("container");
  if (target.name_space.empty() || container.empty()) return std::nullopt;
  // A pod's workload is NAMESPACE/OWNER/CONTAINER, and an import may give the owner alone.
  std::string_view owner = each.workload.name;
  if (owner.starts_with(target.name_space + "/")) owner.remove_prefix(target.name_space.size() + 1);
  target.name = TakeUntil(owner, '/');
  target.kind = replica.ValueOf("owner_kind");
  target.is_kind_guessed = target.kind.empty();
  if (target.is_kind_guessed) target.kind = GuessOwnerKind(replica, target.name);
  return target;
}

Json PatchOfContainer(const WorkloadAdvice& each) {
  const Sizing& advised = each.advised;
  Json patch{{"name", each.replicas.front().ValueOf("container")}};
  const auto set = [&](const char* key, std::optional<double> bytes, std::optional<double> cores) {
    if (cores) patch["resources"][key]["cpu"] = fmt::format("{}m", ScaledCores(*cores, 1000));
    if (bytes) patch["resources"][key]["memory"] = fmt::format("{}Mi", WholeMebibytes(*bytes));
  };
  set("requests", advised.memory_request_bytes, advised.cpu_request_cores);
  set("limits", advised.memory_limit_bytes, advised.cpu_limit_cores);
  return patch;
}

using ContainersOfOwner = std::vector<const WorkloadAdvice*>;

// The pods that run, or else those that ran last.
std::set<std::string> PresentPods(const ContainersOfOwner& containers) {
  const auto recency = [](const WorkloadAdvice* each) {
    return each->running ? INT64_MAX : each->replicas.front().ended_ms.value_or(INT64_MAX - 1);
  };
  const int64_t latest = recency(std::ranges::max(containers, {}, recency));
  std::set<std::string> pods;
  for (const WorkloadAdvice* each : containers) {
    if (recency(each) != latest) continue;
    for (const Container& replica : each->replicas) pods.insert(replica.ValueOf("pod"));
  }
  return pods;
}

// Without the API server's word, a container that completed while its pod goes on is taken for one.
bool IsInitContainer(const WorkloadAdvice& each, const PatchTarget& target, bool does_pod_run) {
  const Container& replica = each.replicas.front();
  return replica.ValueOf("container_kind") == "init" ||
         (target.is_kind_guessed && target.kind != "CronJob" && does_pod_run && !each.running &&
          replica.ending.reason() == EndReason::kCompleted);
}

std::string WhyNoPatch(const PatchTarget& target) {
  if (target.kind.empty()) return "the kind of its owner is not recorded";
  if (target.kind == "Node") return "it is a static pod, so edit its manifest on the node";
  if (target.kind == "Job") return "a Job's pods cannot be changed, so edit what makes the Job";
  if (target.kind == "Pod") return "the pod is not running";
  return fmt::format("kubectl cannot merge into a {}", OnOneLine(target.kind));
}

std::string PatchOfOwner(const PatchTarget& target, const ContainersOfOwner& containers) {
  const std::set<std::string> pods = PresentPods(containers);
  const bool does_pod_run = std::ranges::any_of(containers, &WorkloadAdvice::running);
  std::string text;
  Json spec;
  bool is_best_effort = false;
  for (const WorkloadAdvice* each : containers) {
    // A patch would add such a container back, without an image.
    if (std::ranges::none_of(each->replicas, [&](const Container& replica) {
          return pods.contains(replica.ValueOf("pod"));
        })) {
      text += fmt::format("# {}: left out, since the newest pods have not run it\n",
                          OnOneLine(each->workload.Title()));
      continue;
    }
    text += ReasonComment(*each);
    const bool is_init = IsInitContainer(*each, target, does_pod_run);
    // Only a sidecar among init containers can be resized in place.
    if (!each->advised.has_numbers() || (target.kind == "Pod" && is_init && !each->running))
      continue;
    spec[is_init ? "initContainers" : "containers"].push_back(PatchOfContainer(*each));
    is_best_effort = is_best_effort || QosOf(each->replicas.front()) == "BestEffort";
  }
  if (spec.is_null()) return text;
  const auto* kind = std::ranges::find(kPatchableKinds, target.kind, &PatchableKind::kind);
  if (kind == kPatchableKinds.end() || (target.kind == "Pod" && !does_pod_run)) {
    return text + fmt::format("# No patch: {}. --format kubernetes has the figures.\n",
                              WhyNoPatch(target));
  }
  if (target.is_kind_guessed) {
    text += fmt::format("# The kind, {}, is a guess from the pod's name.\n", target.kind);
  }
  // An import may not know the class, but only a BestEffort pod has no request and no limit at all.
  is_best_effort =
      is_best_effort || std::ranges::all_of(containers, [](const WorkloadAdvice* each) {
        return QosOf(each->replicas.front()).empty() && each->current.Claimed().basis == "none";
      });
  if (is_best_effort) text += "# Not applied, since it would change the QoS class:\n# ";
  Json patch;
  patch[Json::json_pointer(kind->pod_spec)] = std::move(spec);
  // A wrong context is refused, where no context would patch whichever cluster is current.
  return text + fmt::format("kubectl patch {}{} --namespace={}{} --patch={}\n",
                            ShellWord(ToLower(target.kind) + "/" + target.name),
                            target.cluster.empty() ? "" : " --context=" + ShellWord(target.cluster),
                            ShellWord(target.name_space), kind->options,
                            ShellWord(DumpJson(patch)));
}

}  // namespace

std::vector<std::string> KubectlPatches(const Advice& advice) {
  std::map<PatchTarget, ContainersOfOwner> owners;
  std::vector<std::string> others;
  for (const WorkloadAdvice& each : advice.workloads) {
    if (const std::optional<PatchTarget> target = TargetOf(each)) {
      owners[*target].push_back(&each);
    } else {
      others.push_back(fmt::format("# {}: it is in no pod; --format kubernetes has its figures\n",
                                   OnOneLine(each.workload.Title())));
    }
  }
  std::vector<std::string> patches;
  patches.reserve(owners.size() + 1);
  for (const auto& [target, containers] : owners)
    patches.push_back(PatchOfOwner(target, containers));
  if (!others.empty()) patches.push_back(Join(others, ""));
  return patches;
}

}  // namespace headroom
