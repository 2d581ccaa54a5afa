#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "recorder/os/descriptor.h"
#include "tests/support/process.h"

namespace headroom {

// A cgroup of a unique name beneath the caller's own, in every hierarchy, to hold real containers.
// runc makes it; it is removed at the end, so it must outlive them.
class RuncLab {
 public:
  // Empty if containers can be started here without changing a cgroup that others made.
  static std::string WhyUnavailable();
  static bool IsV2();

  RuncLab();
  RuncLab(const RuncLab&) = delete;
  RuncLab& operator=(const RuncLab&) = delete;
  ~RuncLab();

  // For --cgroup. On v1 it may be right for this controller only, and the recorder must find the
  // rest.
  [[nodiscard]] std::string Glob(const std::string& controller) const;
  // For runc's linux.cgroupsPath.
  [[nodiscard]] std::string CgroupsPath(const std::string& container) const;
  // Its folder under /sys/fs/cgroup. On v2 the controller makes no difference.
  [[nodiscard]] std::string Folder(const std::string& controller) const;

 private:
  std::string name_;
};

struct RuncOptions {
  int64_t memory_limit_bytes = 0;  // 0 for none, as for the next two.
  double cpu_limit_cores = 0;
  int64_t pids_limit = 0;
  std::string disk;  // A block device, which it sees as /dev/disk.
};

// A busybox container with a network namespace of its own. Its first process is a shell, which uses
// no CPU between commands. runc removes its cgroups as soon as that ends.
class RuncContainer {
 public:
  // Returns once the shell answers.
  RuncContainer(const RuncLab& lab, std::string name, const RuncOptions& options = {});
  RuncContainer(const RuncContainer&) = delete;
  RuncContainer& operator=(const RuncContainer&) = delete;
  ~RuncContainer();

  // Gives the shell a line, without waiting.
  void Send(const std::string& line) const;
  // The same, and returns its exit status. Throws if it takes over a minute.
  int Run(const std::string& line);
  // The exit status of the first process.
  int Wait() { return runc_->Wait().status; }

  // `runc update` with these options.
  void Update(std::vector<std::string> options) const;
  // The data of `runc events --stats`.
  [[nodiscard]] Json Stats() const;
  [[nodiscard]] int64_t Pid() const;
  // Its cgroup.procs in each hierarchy.
  [[nodiscard]] std::vector<std::string> MemberFiles() const;
  // A number in one of its cgroup files: the first, or the one that follows `key`.
  [[nodiscard]] double Kernel(const std::string& controller, const std::string& file,
                              const std::string& key = "") const;

 private:
  [[nodiscard]] std::vector<std::string> RuncCommand(std::vector<std::string> words) const;
  // The output of `runc WORDS... NAME`. Throws if it fails.
  [[nodiscard]] std::string Runc(std::vector<std::string> words) const;
  void Delete();

  const RuncLab& lab_;
  std::string name_;
  TempDir bundle_;
  Descriptor commands_;
  std::unique_ptr<Process> runc_;
  int lines_run_ = 0;
};

// Fills a folder with a static busybox and its commands in bin/, as a container's root.
void MakeBusyboxRoot(const std::filesystem::path& root);

}  // namespace headroom
