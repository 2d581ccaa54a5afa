#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "tools/bench/collect_process.h"

namespace headroom {

enum class LabLoad : uint8_t {
  kAll,
  kOneInTen,  // The others stop working for good.
  kSlow,      // At a tenth of the pace.
};

// Real cgroups beneath this process's own in each hierarchy, and a scratch folder. All is removed
// again at the end. Each container has limits, a network namespace and one process.
class CgroupLab {
 public:
  // Each container does a little work, of varying size, at least once in this time.
  explicit CgroupLab(int64_t work_period_ms);

  void AddContainer();
  // Those that are there slow down meanwhile, or thousands of them would starve the making.
  void GrowTo(int64_t containers);
  // Gives each container that has none a veth to this thread's network namespace, which should be
  // one of its own. The links stay down.
  void AddVeths();
  void RemoveOldestContainer() { containers_.pop_front(); }
  // Nine in ten stop working for good.
  void IdleMost() { *load_ = LabLoad::kOneInTen; }

  // The command that records the containers into a new database(), with more options.
  [[nodiscard]] std::vector<std::string> RecordCommand(
      const std::vector<std::string>& options) const;
  [[nodiscard]] std::string database() const { return ScratchFile("recording/bench.db"); }
  [[nodiscard]] std::string ScratchFile(const std::string& name) const { return *scratch_ / name; }
  [[nodiscard]] std::vector<int64_t> Pids() const;
  [[nodiscard]] int64_t size() const { return std::ssize(containers_); }
  // Those of all containers.
  [[nodiscard]] std::vector<std::string> LimitFiles() const;
  // Whether a path lies in one of the containers.
  [[nodiscard]] bool Holds(const std::string& path) const;

  // Moves the calling process into a cgroup that is no container, and tells that cgroup's charge.
  void EnterMeter() const { meter_.Enter(); }
  [[nodiscard]] int64_t MeteredKernelBytes() const;

 private:
  // One cgroup: a folder in each hierarchy.
  class Group {
   public:
    Group(const std::vector<std::filesystem::path>& parents, const std::string& name);
    // In each hierarchy that has the file.
    void Set(const std::string& file, const std::string& text) const;
    void Enter() const { Set("cgroup.procs", "0"); }
    [[nodiscard]] const std::vector<std::filesystem::path>& folders() const { return *folders_; }

   private:
    std::shared_ptr<std::vector<std::filesystem::path>> folders_;
  };
  struct Container {
    Group group;
    std::unique_ptr<Contender> member;
  };

  int64_t work_period_ms_;
  std::string name_;
  std::shared_ptr<std::atomic<LabLoad>> load_;  // In memory that the members share.
  std::shared_ptr<std::filesystem::path> scratch_;
  Group parent_;
  Group meter_;
  std::deque<Container> containers_;
  int64_t added_ = 0;
  int64_t linked_ = 0;
};

}  // namespace headroom
