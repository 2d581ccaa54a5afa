#include "tests/support/fake_host.h"

#include <fmt/core.h>

#include "recorder/store/resumption.h"
#include "tests/support/process.h"

namespace headroom {

FakeHost::FakeHost() {
  Write("proc",
        {{"stat", "cpu  0 0 0 0 0 0 0 0 0 0\ncpu0 0\ncpu1 0\ncpu2 0\ncpu3 0\n"},
         {"meminfo",
          "MemTotal: 16777216 kB\nMemAvailable: 12582912 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n"},
         {"vmstat", "oom_kill 0\n"},
         {"sys/kernel/random/boot_id", "boot-1\n"},
         {"sys/kernel/hostname", "node1\n"}});
  AddProcess(1, "0::/init.scope\n");
}

void FakeHost::AddV2Cgroup(const std::string& path, Files files) const {
  Cgroup("", {{"cgroup.controllers", "cpuset cpu io memory pids\n"}});
  Write("staged", {{"cpu.stat", "usage_usec 0\nsystem_usec 0\nnr_periods 0\nnr_throttled 0\n"},
                   {"cpu.max", "max 100000\n"},
                   {"cpu.weight", "100\n"},
                   {"memory.current", "1048576\n"},
                   {"memory.stat", "anon 1048576\nfile 0\ninactive_file 0\n"},
                   {"memory.max", "max\n"},
                   {"memory.events", "oom 0\noom_kill 0\n"},
                   {"pids.current", "1\n"},
                   {"pids.max", "max\n"},
                   {"io.stat", ""}});
  Write("staged", files);
  const std::filesystem::path folder = *this / ("sys/fs/cgroup/" + path);
  std::filesystem::create_directories(folder.parent_path());
  std::filesystem::rename(*this / "staged", folder);
}

void FakeHost::RemoveCgroup(const std::string& path) const {
  const std::string grave = *this / fmt::format("removed-{}", ++removed_cgroups_);
  std::filesystem::rename(*this / ("sys/fs/cgroup/" + path), grave);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(grave)) {
    if (!entry.is_directory()) std::filesystem::remove(entry);
  }
}

void FakeHost::AddProcess(int pid, const std::string& membership,
                          const std::string& network) const {
  const std::string folder = fmt::format("proc/{}", pid);
  Write(folder,
        {{"cgroup", membership},
         {"stat",
          fmt::format("{0} (app) S 1 {0} {0} 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 {0} 4096 1\n", pid)},
         {"net/dev", NetDev({{"eth0", 0, 0}})}});
  Write(folder + "/ns", Files{});
  Remove(folder + "/ns/net");
  std::filesystem::create_symlink(network, *this / (folder + "/ns/net"));
}

std::string NetDev(std::initializer_list<std::tuple<std::string, int64_t, int64_t>> interfaces) {
  std::string text = "Inter-|   Receive |  Transmit\n face |bytes packets|bytes packets\n";
  for (const auto& [name, received, sent] : interfaces) {
    text += fmt::format("{:>6}: {} 1 0 0 0 0 0 0 {} 1 0 0 0 0 0 0\n", name, received, sent);
  }
  return text;
}

FakeRecorder::FakeRecorder() {
  options.host_root = host.path();
  options.interval_ms = kSecondMs;
  options.cgroups = {"lab/*"};
}

Batch FakeRecorder::Tick(int64_t elapsed_ms) {
  clock.Advance(elapsed_ms);
  if (!collector_) {
    store_ = std::make_unique<Store>(file());
    collector_ = std::make_unique<Collector>(options, clock);
    collector_->Resume(ReadResumption(store_->db()));
  }
  Batch batch = collector_->TakeTick();
  store_->Write(batch);
  while (store_->Maintain()) {
  }
  return batch;
}

void FakeRecorder::Restart() {
  collector_.reset();
  store_.reset();
}

std::string FakeRecorder::Sql(const std::string& sql) const { return Sqlite(file(), sql); }

}  // namespace headroom
