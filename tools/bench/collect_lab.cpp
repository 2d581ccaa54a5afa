#include "tools/bench/collect_lab.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>

#include <fstream>
#include <random>

#include "recorder/os/log.h"
#include "recorder/sources/cgroup_mounts.h"
#include "recorder/sources/parse.h"
#include "schema/model/error.h"
#include "schema/model/quantity.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

using Folders = std::vector<std::filesystem::path>;

constexpr int64_t kLabSlowdown = 10;

char* MapPages(size_t bytes, int sharing) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw Error("cannot map memory: " + LastSystemError());
  return static_cast<char*>(pages);
}

// Its memory takes a random walk, which costs the machine a few page faults a round.
[[noreturn]] void WorkInRounds(int64_t number, int64_t period_ms,
                               const std::atomic<LabLoad>& load) {
  constexpr int64_t kPageBytes = 4 * kKiB;
  std::minstd_rand random(number + 1);
  const auto below = [&](int64_t bound) { return static_cast<int64_t>(random()) % bound; };
  const int64_t most_pages = 16 + below(112);
  char* memory = MapPages(most_pages * kPageBytes, MAP_PRIVATE);
  int64_t pages = 0;
  for (int64_t goal = below(most_pages);; goal = pages + below(9) - 4) {
    goal = std::clamp<int64_t>(goal, 0, most_pages);
    if (goal < pages)
      madvise(memory + goal * kPageBytes, (pages - goal) * kPageBytes, MADV_DONTNEED);
    for (; pages < goal; ++pages) memory[pages * kPageBytes] = 1;
    pages = goal;
    while (load == LabLoad::kOneInTen && number % 10 != 0) pause();
    const int64_t slowdown = load == LabLoad::kSlow ? kLabSlowdown : 1;
    usleep(static_cast<useconds_t>(slowdown * period_ms * (850 + below(100))));
  }
}

Folders OwnCgroupFolders() {
  const Directory host("/");
  const CgroupMounts mounts(host);
  const CgroupPaths own = mounts.ParseMembership(host.Read("proc/self/cgroup").value_or(""));
  Folders folders;
  for (size_t index = 0; index < mounts.hierarchies().size(); ++index) {
    const std::optional<std::string>& path = own[index];
    if (!path) throw Error("cannot tell which cgroup this process is in");
    folders.push_back(mounts.hierarchies()[index].root.path() / *path);
  }
  return folders;
}

void RemoveCgroupFolders(const Folders* folders) {
  for (const std::filesystem::path& folder : *folders) {
    if (rmdir(folder.c_str()) == 0) continue;
    Log(fmt::format("cannot remove {}: {}", folder.string(), LastSystemError()));
  }
  delete folders;
}

std::shared_ptr<std::filesystem::path> MakeScratchFolder(const std::string& name) {
  PauseMs(0);  // From here on a signal leaves time to clean up.
  const std::filesystem::path path = std::filesystem::temp_directory_path() / name;
  if (!create_directory(path)) throw Error(path.string() + " is in the way");
  return {new std::filesystem::path(path), [](const std::filesystem::path* folder) {
            std::error_code ignored;
            remove_all(*folder, ignored);
            delete folder;
          }};
}

}  // namespace

CgroupLab::Group::Group(const Folders& parents, const std::string& name)
    : folders_(new Folders, RemoveCgroupFolders) {
  for (const std::filesystem::path& parent : parents) {
    const std::filesystem::path folder = parent / name;
    if (mkdir(folder.c_str(), 0755) != 0) {
      throw Error(fmt::format("cannot make {}: {}", folder.string(), LastSystemError()));
    }
    folders_->push_back(folder);
    // A v1 cpuset takes no process until it has CPUs and memory nodes.
    for (const char* file : {"cpuset.cpus", "cpuset.mems"}) {
      if (exists(folder / file))
        std::ofstream(folder / file) << std::ifstream(parent / file).rdbuf();
    }
  }
}

void CgroupLab::Group::Set(const std::string& file, const std::string& text) const {
  for (const std::filesystem::path& folder : *folders_) {
    if (exists(folder / file)) std::ofstream(folder / file) << text;
  }
}

CgroupLab::CgroupLab(int64_t work_period_ms)
    : work_period_ms_(work_period_ms),
      name_(fmt::format("headroom-bench-{}", getpid())),
      load_(new(MapPages(1, MAP_SHARED)) std::atomic<LabLoad>(LabLoad::kAll),
            [](void* page) { munmap(page, 1); }),
      scratch_(MakeScratchFolder(name_)),
      parent_(OwnCgroupFolders(), name_),
      meter_(parent_.folders(), "meter") {
  parent_.Set("cgroup.subtree_control", "+cpu +memory +io +pids");
}

void CgroupLab::AddContainer() {
  PauseMs(0);
  const int64_t number = added_++;
  const Group group(parent_.folders(), fmt::format("c{}", number));
  for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
    group.Set(file, std::to_string((1 + number % 8) * 128 * kMiB));
  }
  for (const char* file : {"cpu.max", "cpu.cfs_quota_us"}) {
    group.Set(file, std::to_string((1 + number % 4) * 25'000));
  }
  group.Set("pids.max", "100");
  containers_.push_back({group, std::make_unique<Contender>([&] {
                           group.Enter();
                           if (unshare(CLONE_NEWNET) != 0) {
                             throw Error("cannot make a network namespace: " + LastSystemError());
                           }
                           WorkInRounds(number, work_period_ms_, *load_);
                         })});
}

void CgroupLab::GrowTo(int64_t containers) {
  *load_ = LabLoad::kSlow;
  while (size() < containers) AddContainer();
  *load_ = LabLoad::kAll;
  PauseMs(kLabSlowdown * work_period_ms_);
}

void CgroupLab::AddVeths() {
  const std::string script = ScratchFile("veths");
  std::ofstream commands(script);
  for (; linked_ < size(); ++linked_) {
    commands << fmt::format("link add veth{} type veth peer name eth0 netns {}\n", linked_,
                            containers_[linked_].member->pid());
  }
  commands.close();
  const LabLoad load = load_->exchange(LabLoad::kSlow);
  const Finished made = RunProcess({"ip", "-batch", script});
  if (made.status != 0) throw Error("cannot make the veths: " + made.err);
  *load_ = load;
  PauseMs(kLabSlowdown * work_period_ms_);
}

std::vector<std::string> CgroupLab::RecordCommand(const std::vector<std::string>& options) const {
  const std::filesystem::path folder = std::filesystem::path(database()).parent_path();
  remove_all(folder);
  create_directory(folder);
  std::vector<std::string> words{HEADROOM_BINARY, "record",   "--db",
                                 database(),      "--cgroup", fmt::format("**/{}/c*", name_)};
  words.insert(words.end(), options.begin(), options.end());
  return words;
}

std::vector<int64_t> CgroupLab::Pids() const {
  std::vector<int64_t> pids;
  pids.reserve(containers_.size());
  for (const Container& container : containers_) pids.push_back(container.member->pid());
  return pids;
}

std::vector<std::string> CgroupLab::LimitFiles() const {
  std::vector<std::string> files;
  for (const Container& container : containers_) {
    for (const std::filesystem::path& folder : container.group.folders()) {
      for (const char* name : {"memory.max", "memory.limit_in_bytes", "cpu.max", "cpu.cfs_quota_us",
                               "cpu.cfs_period_us", "cpu.weight", "cpu.shares", "pids.max",
                               "cpuset.cpus.effective", "cpuset.effective_cpus"}) {
        if (exists(folder / name)) files.push_back(folder / name);
      }
    }
  }
  return files;
}

bool CgroupLab::Holds(const std::string& path) const {
  const size_t inside = path.find(name_ + "/c");
  return inside != std::string::npos &&
         path.find('/', inside + name_.size() + 1) != std::string::npos;
}

int64_t CgroupLab::MeteredKernelBytes() const {
  for (const std::filesystem::path& path : meter_.folders()) {
    const Directory folder(path);
    if (const Count v1 = ParseCount(folder.Read("memory.kmem.usage_in_bytes"))) return *v1;
    if (const Count v2 = PickCount(folder.Read("memory.stat"), "kernel")) return *v2;
  }
  throw Error("this kernel does not tell a cgroup's kernel memory");
}

}  // namespace headroom
