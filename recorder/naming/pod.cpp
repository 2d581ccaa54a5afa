#include "recorder/naming/pod.h"

#include <array>

#include "recorder/naming/safe_labels.h"
#include "schema/model/time.h"

namespace headroom {
namespace {

void AddPodRun(Pod& pod, JsonView holder, JsonView state, Pod::Run run) {
  // As in containerd://ID.
  const std::string url = holder["containerID"].Text();
  if (url.empty()) return;
  const JsonView terminated = state["terminated"];
  run.is_over = terminated.exists();
  run.started_ms = (run.is_over ? terminated : state["running"])["startedAt"].TimeMs();
  // The kubelet makes up a code of 137 for a container that it can no longer find.
  if (terminated["reason"].RawText() != "ContainerStatusUnknown") {
    run.exit_code = terminated["exitCode"].Integer();
    run.oom_killed = terminated["reason"].RawText() == "OOMKilled";
    run.exited_ms = terminated["finishedAt"].TimeMs();
  }
  // One that could not be started has the time 0.
  if (run.started_ms <= 0) run.started_ms.reset();
  pod.runs.insert_or_assign(url.substr(url.rfind('/') + 1), std::move(run));
}

void AddContainerStatus(Pod& pod, JsonView status) {
  const std::string container = status["name"].Text();
  const std::optional<int64_t> restarts = status["restartCount"].Integer();
  const JsonView last = status["lastState"]["terminated"];
  AddPodRun(pod, status, status["state"], {container, restarts});
  // While a container waits to restart, its id and its count are still those of its last run.
  const bool is_same_run = last["containerID"].RawText() == status["containerID"].RawText();
  AddPodRun(pod, last, status["lastState"],
            {container, is_same_run || restarts <= 0 ? restarts : restarts.value_or(0) - 1});
  // During a resize the spec is a wish, and this is what holds.
  if (const JsonView granted = status["resources"]["requests"]; granted.exists()) {
    pod.specs[container].requests = RequestsOfResourceList(granted);
  }
}

Pod::Fate FateOfPod(JsonView item) {
  const JsonView status = item["status"];
  const JsonView metadata = item["metadata"];
  for (const JsonView condition : status["conditions"].Items()) {
    if (condition["type"].RawText() == "DisruptionTarget" &&
        condition["status"].RawText() == "True") {
      return {EndReason::kEvicted, condition["message"].Text(),
              condition["lastTransitionTime"].TimeMs()};
    }
  }
  const std::string_view reason = status["reason"].RawText();
  if (reason == "Evicted") return {EndReason::kEvicted, status["message"].Text()};
  if (reason == "DeadlineExceeded") {
    const std::optional<int64_t> start_ms = status["startTime"].TimeMs();
    const int64_t allowed_s = item["spec"]["activeDeadlineSeconds"].Integer().value_or(0);
    return {EndReason::kTimedOut, status["message"].Text(),
            start_ms ? std::optional(*start_ms + allowed_s * kSecondMs) : std::nullopt};
  }
  const std::optional<int64_t> deadline_ms = metadata["deletionTimestamp"].TimeMs();
  // Deleting the mirror of a static pod stops nothing.
  if (!deadline_ms || metadata["annotations"]["kubernetes.io/config.mirror"].exists()) return {};
  const int64_t grace_s = metadata["deletionGracePeriodSeconds"].Integer().value_or(0);
  return {EndReason::kCancelled, "the pod was deleted", *deadline_ms - grace_s * kSecondMs};
}

}  // namespace

bool Pod::Fate::Ended(const Run& run) const {
  if (reason == EndReason::kUnknown || run.oom_killed) return false;
  if (!run.exited_ms) return true;
  // Both times are in whole seconds, and may come from two clocks.
  return since_ms ? *run.exited_ms >= *since_ms - kSecondMs : run.exit_code != 0;
}

std::span<const std::string_view> PodFields() {
  static constexpr auto kFields = std::to_array<std::string_view>({
      "metadata|uid",
      "metadata|name",
      "metadata|namespace",
      "metadata|labels",
      "metadata|ownerReferences",
      "metadata|resourceVersion",
      "metadata|deletionTimestamp",
      "metadata|deletionGracePeriodSeconds",
      "metadata|annotations|kubernetes.io/config.mirror",
      "spec|nodeName",
      "spec|activeDeadlineSeconds",
      "spec|overhead",
      "spec|resources",
      "spec|containers|name",
      "spec|containers|image",
      "spec|containers|resources|requests",
      "spec|initContainers|name",
      "spec|initContainers|image",
      "spec|initContainers|restartPolicy",
      "spec|initContainers|resources|requests",
      "status|phase",
      "status|reason",
      "status|message",
      "status|qosClass",
      "status|startTime",
      "status|conditions",
      "status|containerStatuses",
      "status|initContainerStatuses",
  });
  return kFields;
}

std::optional<Pod> PodOf(JsonView item) {
  const JsonView metadata = item["metadata"];
  const std::string_view phase = item["status"]["phase"].RawText();
  // The kubelet knows a static pod by this hash, and not by the uid of its mirror.
  Pod pod{.uid = metadata["annotations"]["kubernetes.io/config.mirror"].Text(),
          .name_space = metadata["namespace"].Text(),
          .name = metadata["name"].Text(),
          .node = item["spec"]["nodeName"].Text(),
          .qos = item["status"]["qosClass"].Text(),
          .owner = OwnerOfPod(item),
          .labels = SafeLabels(metadata["labels"].TextMembers()),
          .total = TotalOfPod(item),
          .fate = FateOfPod(item),
          .is_over = phase == "Succeeded" || phase == "Failed"};
  if (pod.uid.empty()) pod.uid = metadata["uid"].Text();
  if (!pod.owner.kind.empty()) pod.labels["owner_kind"] = pod.owner.kind;
  for (const std::string_view list : {"initContainers", "containers"}) {
    for (const JsonView spec : item["spec"][list].Items()) {
      pod.specs[spec["name"].Text()] = {spec["image"].Text(),
                                        RequestsOfResourceList(spec["resources"]["requests"]),
                                        list == "initContainers"};
    }
  }
  if (pod.uid.empty() || pod.name.empty() || pod.specs.empty()) return std::nullopt;
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const JsonView status : item["status"][list].Items()) AddContainerStatus(pod, status);
  }
  return pod;
}

}  // namespace headroom
