#include <fmt/core.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <ranges>

#include "recorder/os/log.h"
#include "recorder/sources/cgroup_mounts.h"
#include "schema/db/open.h"
#include "schema/model/quantity.h"
#include "tools/bench/benchmarks.h"
#include "tools/bench/measure.h"

namespace headroom {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void KeepBusy(const std::vector<fs::path>& folders, int64_t number) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const fs::path& folder : folders) std::ofstream(folder / "cgroup.procs") << getpid();
  unshare(CLONE_NEWNET);
  std::vector<char> memory;
  for (int64_t round = number;; ++round) {
    memory = std::vector<char>(130 * kKiB + round % 8 * 8 * kKiB, 1);
    usleep(static_cast<useconds_t>(800'000 + number % 100 * 1000));
  }
}

// Cgroups beneath this process's own in each hierarchy, removed again at the end.
class Lab {
 public:
  Lab() = default;
  Lab(const Lab&) = delete;
  Lab& operator=(const Lab&) = delete;
  ~Lab() {
    for (const pid_t member : members_) kill(member, SIGKILL);
    for (const pid_t member : members_) waitpid(member, nullptr, 0);
    for (const fs::path& folder : std::views::reverse(made_)) rmdir(folder.c_str());
  }

  void Populate(int64_t cgroups) {
    const Directory host("/");
    const CgroupMounts mounts(host);
    const CgroupPaths own = mounts.ParseMembership(host.Read("proc/self/cgroup").value_or(""));
    std::vector<fs::path> parents;
    for (size_t index = 0; index < mounts.hierarchies().size(); ++index) {
      parents.push_back(mounts.hierarchies()[index].root.path() / own[index].value_or("") / name_);
      Make(parents.back());
      std::ofstream(parents.back() / "cgroup.subtree_control") << "+cpu +memory +io +pids";
    }
    for (int64_t number = 0; number < cgroups; ++number) {
      std::vector<fs::path> folders;
      for (const fs::path& parent : parents) {
        Make(folders.emplace_back(parent / fmt::format("c{}", number)));
        SetLimits(folders.back());
      }
      const pid_t member = fork();
      if (member < 0) throw Error("cannot fork: " + LastSystemError());
      if (member == 0) KeepBusy(folders, number);
      members_.push_back(member);
    }
  }

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  void Make(const fs::path& folder) {
    if (mkdir(folder.c_str(), 0755) != 0) {
      throw Error(fmt::format("cannot make {}: {}", folder.string(), LastSystemError()));
    }
    made_.push_back(folder);
    // A v1 cpuset takes no process until it has CPUs and memory nodes.
    for (const char* file : {"cpuset.cpus", "cpuset.mems"}) {
      std::ofstream(folder / file) << std::ifstream(folder.parent_path() / file).rdbuf();
    }
  }

  // Each write fails harmlessly in the hierarchies that lack the file.
  static void SetLimits(const fs::path& folder) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"})
      std::ofstream(folder / file) << 256 * kMiB;
    for (const char* file : {"cpu.max", "cpu.cfs_quota_us"}) std::ofstream(folder / file) << 50000;
    std::ofstream(folder / "pids.max") << 100;
  }

  std::string name_ = fmt::format("headroom-bench-{}", getpid());
  std::vector<fs::path> made_;
  std::vector<pid_t> members_;
};

}  // namespace

void BenchCollect(int64_t cgroups, int64_t duration_s) {
  Lab lab;
  lab.Populate(cgroups);
  sleep(3);
  const fs::path folder = fs::temp_directory_path() / lab.name();
  fs::create_directory(folder);
  const std::string file = folder / "bench.db";
  const Cost cost =
      MeasureCommand({HEADROOM_BINARY, "record", "--db", file, "--interval", "1s", "--duration",
                      std::to_string(duration_s), "--cgroup", fmt::format("**/{}/*", lab.name())});
  {
    Connection db = OpenForReading(file);
    const auto figure = [&](std::string_view sql) {
      return static_cast<double>(db.Int(sql).value_or(0));
    };
    const double samples = figure("SELECT count(*) FROM samples");
    fmt::print(
        "{:.0f} containers, {:.0f} samples, {:.0f} of them with CPU use, {:.0f} skipped ticks\n",
        figure("SELECT count(*) FROM containers"), samples,
        figure("SELECT count(*) FROM samples WHERE cpu_cores > 0"),
        figure("SELECT sum(skipped_ticks) FROM recorder_health"));
    fmt::print("CPU per container and tick  {:.1f} µs\n", cost.cpu_ms * 1000 / samples);
    fmt::print("peak RSS                    {:.1f} MiB\n",
               static_cast<double>(cost.peak_rss_bytes) / kMiB);
    fmt::print("on disk per sample          {:.1f} bytes, rollups and all\n",
               static_cast<double>(SizesOf(file).file_bytes + SizesOf(file).wal_bytes) / samples);
    fmt::print("written per sample          {:.1f} bytes\n",
               static_cast<double>(cost.written_bytes) / samples);
  }
  fs::remove_all(folder);
}

}  // namespace headroom
