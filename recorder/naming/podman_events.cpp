#include "recorder/naming/podman_events.h"

#include <fmt/core.h>

#include "recorder/naming/docker.h"
#include "recorder/naming/path_words.h"
#include "recorder/naming/safe_labels.h"

namespace headroom {
namespace {

nlohmann::json ParsePodmanEvent(std::string_view line) {
  return PickJson(line, {"ID", "Image", "Name", "Status", "Time", "Type", "PodID", "Attributes",
                         "ContainerExitCode"})
      .value_or(nullptr);
}

// The index has these keys:
//   ID             the event that last started a container, or made a pod
//   ID restarted   there once a container has started twice
//   ID TIME        the end of the run that started then
void IndexPodmanEvent(std::string_view line, HostFiles::Index& index) {
  const nlohmann::json json = ParsePodmanEvent(line);
  const JsonView event(json);
  const std::string id = event["ID"].Text();
  const std::string_view status = event["Status"].RawText();
  if (status == (event["Type"].RawText() == "pod" ? "create" : "init")) {
    if (!index.insert_or_assign(id, line).second) index[id + " restarted"];
  } else if (const auto start = index.find(id); status == "died" && start != index.end()) {
    const nlohmann::json started = ParsePodmanEvent(start->second);
    index.emplace(id + " " + JsonView(started)["Time"].Text(), line);
  }
}

nlohmann::json EventAt(const HostFiles::Index& index, const std::string& key) {
  const auto found = index.find(key);
  return found == index.end() ? nlohmann::json() : ParsePodmanEvent(found->second);
}

// The cgroup appears before its run's start is logged, and goes before its end is.
void ChoosePodmanRun(const HostFiles::Index& index, const std::string& latest,
                     ResolverState& state) {
  EngineRun& run = state.engine_run;
  if (!run.started_at.empty() || run.superseded) return;
  const std::string& id = state.description.runtime_id;
  if (state.request.ended) {
    run.superseded = index.contains(id + " restarted");
    if (!run.superseded) run.started_at = latest;
  } else if (!index.contains(id + " " + latest)) {
    run.started_at = latest;
  }
}

}  // namespace

bool ReadPodmanEvents(HostFiles& files, ResolverState& state) {
  const std::optional<int64_t> uid = UidInPath(state.request.cgroup);
  const HostFiles::Index& index = files.IndexOfLog(
      uid ? MetadataPath{fmt::format("run/user/{}", *uid), "libpod/tmp/events/events.log"}
          : MetadataPath{"run/libpod/events/events.log"},
      IndexPodmanEvent);
  Description& description = state.description;
  const nlohmann::json started = EventAt(index, description.runtime_id);
  const JsonView start(started);
  if (!started.is_object()) return false;
  description.name = start["Name"].Text();
  description.image = start["Image"].Text();
  description.labels = SafeLabels(start["Attributes"].TextMembers());
  const nlohmann::json pod = EventAt(index, start["PodID"].Text());
  if (pod.is_object()) description.labels["pod"] = JsonView(pod)["Name"].Text();
  if (state.request.from_path.workload.empty()) {
    description.workload = WorkloadOfLabels(description.labels);
  }

  ChoosePodmanRun(index, start["Time"].Text(), state);
  const EngineRun& run = state.engine_run;
  const nlohmann::json died = EventAt(index, description.runtime_id + " " + run.started_at);
  if (died.is_object()) {
    // A code of 0 is left out.
    description.exit_code = JsonView(died)["ContainerExitCode"].Integer().value_or(0);
    description.exited_ms = JsonView(died)["Time"].TimeMs();
  }
  return !run.started_at.empty();
}

}  // namespace headroom
