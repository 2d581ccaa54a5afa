#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "recorder/collect/collector.h"
#include "recorder/store/store.h"
#include "tests/support/manual_clock.h"
#include "tests/support/temp_dir.h"

namespace headroom {

// A folder that looks like a host with 4 CPUs and 16 GiB, for --host-root. It has no cgroups yet.
class FakeHost : public TempDir {
 public:
  FakeHost();

  // Sets files of a cgroup. On v1 the path starts with the controller.
  void Cgroup(const std::string& path, Files files) const { Write("sys/fs/cgroup/" + path, files); }
  // An idle, unlimited v2 cgroup that uses 1 MiB; `files` replace its own. It appears in one step.
  void AddV2Cgroup(const std::string& path, Files files = {}) const;
  // Like the kernel, it never gives the inode to a later cgroup: the empty folders are kept aside.
  void RemoveCgroup(const std::string& path) const;
  // A process in a network namespace, which for pid 1 is net:[1].
  void AddProcess(int pid, const std::string& membership,
                  const std::string& network = "net:[1]") const;

 private:
  mutable int removed_cgroups_ = 0;
};

// The text of /proc/net/dev for lines of "name", received and sent bytes.
std::string NetDev(std::initializer_list<std::tuple<std::string, int64_t, int64_t>> interfaces);

// A real collector and store on a fake host, one tick a call, each a second after the last. It
// records the cgroups lab/* unless `options` is changed before the first tick.
class FakeRecorder {
 public:
  FakeRecorder();

  Batch Tick(int64_t elapsed_ms = kSecondMs);
  // The next tick is that of a new recorder on the same file.
  void Restart();
  // What a stock sqlite3 prints for a query.
  [[nodiscard]] std::string Sql(const std::string& sql) const;
  [[nodiscard]] std::string file() const { return folder_ / "test.db"; }

  FakeHost host;
  ManualClock clock;
  CollectorOptions options;

 private:
  TempDir folder_;
  std::unique_ptr<Collector> collector_;
  std::unique_ptr<Store> store_;
};

}  // namespace headroom
