#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recorder/os/directory.h"
#include "schema/model/cgroup_path.h"

namespace headroom {

// The v2 tree, systemd's v1 tree and the v1 controllers that are read, in the order in which they
// are trusted to tell a container's life: systemd adds and removes a unit's controllers at will.
enum class Controller : uint8_t {
  kUnified,
  kSystemd,
  kCpuAcct,
  kMemory,
  kCpu,
  kPids,
  kBlkio,
  kCpuset
};
inline constexpr size_t kControllerCount = 8;

// One mounted tree, which may serve several v1 controllers.
struct Hierarchy {
  Directory root;
  Controller controller;  // The first that it serves.
  bool is_kernel = false;
  std::vector<std::string> foreign_folders;  // Other hierarchies, in a copy that mixes v1 and v2.
};

// A container's folder in each hierarchy, by the hierarchy's index.
using CgroupPaths = std::array<std::optional<std::string>, kControllerCount>;

// Where a container's files for one resource are.
struct CgroupPlace {
  const Hierarchy* hierarchy = nullptr;
  std::string_view folder;

  [[nodiscard]] bool is_v2() const {
    return hierarchy != nullptr && hierarchy->controller == Controller::kUnified;
  }
};

// The layout of sys/fs/cgroup, told from that folder alone so that a copy works too.
class CgroupMounts {
 public:
  explicit CgroupMounts(const Directory& host_root);

  // In the order of Controller. Empty on a host without cgroups.
  [[nodiscard]] const std::vector<Hierarchy>& hierarchies() const { return hierarchies_; }
  [[nodiscard]] std::optional<size_t> IndexOf(Controller controller) const {
    return index_of_[static_cast<size_t>(controller)];
  }
  // The v1 controller's folder if the container has one, else its v2 folder, else no hierarchy.
  [[nodiscard]] CgroupPlace PlaceOf(Controller controller, const CgroupPaths& paths) const;
  // The tree in which the kernel charges memory; null if there is none.
  [[nodiscard]] const Hierarchy* MemoryHierarchy() const;
  // "v1", "v2", "hybrid" or "none".
  [[nodiscard]] std::string_view version() const;

  // The paths, without their leading slash, in the text of /proc/PID/cgroup.
  [[nodiscard]] CgroupPaths ParseMembership(std::string_view text) const;

 private:
  void Add(Controller controller, const Directory& root);

  std::vector<Hierarchy> hierarchies_;
  std::array<std::optional<size_t>, kControllerCount> index_of_;
};

// What to tell the user of a host that has no hierarchy.
std::string NoCgroupsMessage(const std::filesystem::path& host_root);

}  // namespace headroom
