#include "recorder/sources/cgroup_mounts.h"

#include <algorithm>

#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr std::array<std::string_view, kControllerCount> kControllerNames{
    "unified", "systemd", "cpuacct", "memory", "cpu", "pids", "blkio", "cpuset"};
constexpr std::array<std::string_view, 8> kUnreadControllers{
    "devices", "freezer", "net_cls", "net_prio", "perf_event", "hugetlb", "rdma", "misc"};

// As in "cpu,cpuacct" or "name=systemd".
bool ListsController(std::string_view list, std::string_view name) {
  while (!list.empty()) {
    std::string_view item = TakeUntil(list, ',');
    if (item.starts_with("name=")) TakeUntil(item, '=');
    if (item == name) return true;
  }
  return false;
}

bool NamesAHierarchy(std::string_view folder) {
  const auto listed = [&](std::string_view name) { return ListsController(folder, name); };
  return std::ranges::any_of(kControllerNames, listed) ||
         std::ranges::any_of(kUnreadControllers, listed);
}

}  // namespace

CgroupMounts::CgroupMounts(const Directory& host_root) {
  const Directory mount = host_root.Below("sys/fs/cgroup");
  const std::vector<std::string> entries = mount.List("");
  std::vector<std::string> v1_folders;
  if (!mount.IsKernelFilesystem()) {
    std::ranges::copy_if(entries, std::back_inserter(v1_folders), NamesAHierarchy);
  }
  const bool has_slices = std::ranges::any_of(
      entries, [](const std::string& name) { return name.ends_with(".slice"); });
  if (v1_folders.empty() ? !entries.empty() : has_slices && !mount.Has("unified")) {
    Add(Controller::kUnified, mount);
    hierarchies_.back().foreign_folders = v1_folders;
  }
  for (size_t index = 0; index < kControllerCount; ++index) {
    const auto folder = std::ranges::find_if(v1_folders, [&](const std::string& name) {
      return ListsController(name, kControllerNames[index]);
    });
    if (folder != v1_folders.end()) Add(static_cast<Controller>(index), mount.Below(*folder));
  }
}

void CgroupMounts::Add(Controller controller, const Directory& root) {
  const auto same = std::ranges::find_if(hierarchies_, [&](const Hierarchy& known) {
    std::error_code unreadable;
    return std::filesystem::equivalent(known.root.path(), root.path(), unreadable);
  });
  index_of_[static_cast<size_t>(controller)] = same - hierarchies_.begin();
  if (same == hierarchies_.end()) {
    hierarchies_.push_back({root, controller, root.IsKernelFilesystem(), {}});
    if (hierarchies_.back().is_kernel) hierarchies_.back().root.Hold();
  }
}

CgroupPlace CgroupMounts::PlaceOf(Controller controller, const CgroupPaths& paths) const {
  for (const Controller choice : {controller, Controller::kUnified}) {
    const std::optional<size_t> index = IndexOf(choice);
    if (!index) continue;
    if (const std::optional<std::string>& path = paths[*index]) {
      return {&hierarchies_[*index], *path};
    }
  }
  return {};
}

const Hierarchy* CgroupMounts::MemoryHierarchy() const {
  std::optional<size_t> index = IndexOf(Controller::kMemory);
  if (!index) index = IndexOf(Controller::kUnified);
  return index ? &hierarchies_[*index] : nullptr;
}

std::string_view CgroupMounts::version() const {
  if (hierarchies_.empty()) return "none";
  if (!IndexOf(Controller::kUnified)) return "v1";
  return hierarchies_.size() == 1 ? "v2" : "hybrid";
}

CgroupPaths CgroupMounts::ParseMembership(std::string_view text) const {
  CgroupPaths paths;
  while (!text.empty()) {
    // Only the first two colons separate: a path may have more.
    std::string_view line = TakeUntil(text, '\n');
    TakeUntil(line, ':');
    const std::string_view controllers = TakeUntil(line, ':');
    // "/.." lies outside this reader's cgroup namespace, and cannot be placed in the mounted tree.
    if (!line.starts_with('/') || line.starts_with("/..")) continue;
    for (size_t index = 0; index < hierarchies_.size(); ++index) {
      const Controller controller = hierarchies_[index].controller;
      if (controller == Controller::kUnified
              ? controllers.empty()
              : ListsController(controllers, kControllerNames[static_cast<size_t>(controller)])) {
        paths[index] = line.substr(1);
      }
    }
  }
  return paths;
}

std::string NoCgroupsMessage(const std::filesystem::path& host_root) {
  return "no cgroups in " + (host_root / "sys/fs/cgroup").string() +
         ": mount them there, or give the right --host-root";
}

}  // namespace headroom
