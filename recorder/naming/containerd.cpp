#include "recorder/naming/containerd.h"

#include <fmt/core.h>

#include "recorder/naming/docker.h"
#include "recorder/naming/path_words.h"
#include "recorder/naming/safe_labels.h"
#include "schema/model/cgroup_path.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// It has a folder for each namespace, and in that a bundle for each running container.
constexpr std::string_view kContainerdTasks = "run/containerd/io.containerd.runtime.v2.task";

Classification ContainerdContainer(std::string_view id) {
  if (!HexIdAfter("", id).empty()) return UnnamedContainer("containerd", id);
  return {.description = {
              .runtime = "containerd", .runtime_id = std::string(id), .name = std::string(id)}};
}

// With the systemd driver.
std::optional<Classification> ClassifyContainerdScope(std::string_view path) {
  std::string_view id = HexIdAfter("nerdctl-", LeafOf(path));
  if (id.empty()) id = Between(LeafOf(path), "containerd-", ".scope");
  return id.empty() ? std::nullopt : std::optional(ContainerdContainer(id));
}

// With the cgroupfs driver it is just NAMESPACE/ID.
std::optional<Classification> ClassifyContainerdFolder(std::string_view path,
                                                       const Directory& host_root) {
  if (path.starts_with('/')) path.remove_prefix(1);
  const std::string_view name_space = TakeUntil(path, '/');
  if (path.empty() || path.find('/') != std::string_view::npos || name_space.ends_with(".slice") ||
      !host_root.Has(ChildOf(kContainerdTasks, name_space))) {
    return std::nullopt;
  }
  return ContainerdContainer(path);
}

// Two namespaces may each have a container with the same id.
bool IsBundleOf(const LookupRequest& request, std::string_view cgroups_path) {
  // SLICE:PREFIX:NAME stands for PREFIX-NAME.scope.
  const bool is_scope = cgroups_path.find(':') != std::string_view::npos;
  if (is_scope) TakeUntil(cgroups_path, ':');
  return !cgroups_path.empty() &&
         request.cgroup.ends_with(is_scope
                                      ? ReplaceAll(std::string(cgroups_path), ":", "-") + ".scope"
                                      : std::string(cgroups_path));
}

NextLook LookUpContainerd(HostFiles& files, Snapshots& /*snapshots*/, ResolverState& state) {
  // A user can give a cgroup any id, and must not learn of root's containers that way.
  if (UidInPath(state.request.cgroup)) return NextLook::kSoon;
  Description& description = state.description;
  for (const std::string& name_space : files.root().List(kContainerdTasks)) {
    // Docker's own files tell more.
    if (name_space == "moby") continue;
    const nlohmann::json json = ReadMetadataJson(
        files.root(),
        {fmt::format("{}/{}/{}/config.json", kContainerdTasks, name_space, description.runtime_id)},
        {"annotations", "linux|cgroupsPath"});
    const JsonView config(json);
    if (!IsBundleOf(state.request, config["linux"]["cgroupsPath"].RawText())) continue;
    description.runtime = "containerd";
    if (std::string name = config["annotations"]["nerdctl/name"].Text(); !name.empty()) {
      description.name = std::move(name);
    }
    Labels annotations = config["annotations"].TextMembers();
    // nerdctl's notes to itself, such as mounts and ports.
    std::erase_if(annotations, [](const auto& note) { return note.first.starts_with("nerdctl/"); });
    description.labels = SafeLabels(annotations);
    description.labels["namespace"] = name_space;
    description.workload = WorkloadOfLabels(description.labels);
    if (description.workload.empty() && name_space != "default") {
      description.workload = ChildOf(name_space, description.name);
    }
    return NextLook::kNever;
  }
  return NextLook::kSoon;
}

}  // namespace

constinit const Runtime kContainerdRuntime{.name = "containerd",
                                           .classify = ClassifyContainerdScope,
                                           .classify_on_host = ClassifyContainerdFolder,
                                           .look_up = LookUpContainerd};

}  // namespace headroom
