#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "recorder/os/child.h"
#include "recorder/sources/process_table.h"

namespace headroom {

// A sum over processes, and the part of it from those that the scan before saw too.
struct AgedSum {
  double total_bytes = 0;
  double aged_bytes = 0;

  void Add(double bytes, bool aged) {
    total_bytes += bytes;
    aged_bytes += aged ? bytes : 0;
  }
};

// A tree at one scan: what it gained since the scan before, and what its living members hold.
struct TreeUse {
  std::optional<double> cpu_us;
  std::optional<double> system_us;
  std::optional<double> read_bytes;
  std::optional<double> write_bytes;
  AgedSum memory;
  AgedSum vmem;
  double tasks = 0;       // Zero when none is alive.
  double peak_bytes = 0;  // The highest RSS that any one process has had; zero if unknown.
  std::vector<ProcessReading> processes;
};

struct TreeOptions {
  int64_t pid = 0;
  int64_t start_ticks = 0;
  bool from_birth = false;  // Whether all that the first scan finds is gain.
  bool pss = false;
  // The subreaper that adopts the tree's orphans, and those of its children that are not the
  // tree's.
  std::optional<int64_t> reaper_pid;
  std::set<int64_t> strangers;
};

// A process, its descendants and the sessions that they lead, from scan to scan. A member stays one
// until it exits, whoever adopts it.
class ProcessTree {
 public:
  ProcessTree(Directory proc, TreeOptions options)
      : proc_(std::move(proc)), options_(std::move(options)) {}

  // `reaped` is what the subreaper has waited for since the last scan.
  TreeUse Scan(const ProcessTable& table, const ReapedUse& reaped = {});

  // Both are as of the latest scan.
  [[nodiscard]] bool Holds(int64_t pid) const { return members_.contains(pid); }
  [[nodiscard]] bool has_root() const;

 private:
  // The kernel adds a child's counter to its parent's when it is reaped. That brings in children
  // that no scan saw, but repeats what was counted of the others, which is therefore owed.
  struct Tally {
    double own = 0;
    double inherited = 0;
    double owed = 0;
    double owed_before = 0;

    double Settle();
  };
  // One member's counter at its highest. Absent until it has been read, if it had a past by then.
  struct Marks {
    std::optional<double> own;
    std::optional<double> inherited;
  };
  struct Member {
    ProcessStat stat;
    bool aged = false;
    Marks cpu_us, system_us, read_bytes, write_bytes;
  };

  [[nodiscard]] std::vector<const ProcessStat*> FindMembers(const ProcessTable& table);
  static bool Survives(const Member& member, const ProcessTable& table);
  [[nodiscard]] bool HasHeir(const Member& member, const ProcessTable& table) const;
  void DropDeparted(const ProcessTable& table);
  void CountCpu(Member& member);
  // Returns whether it could be read.
  bool CountIo(Member& member);
  void Weigh(const Member& member, TreeUse& use) const;

  Directory proc_;
  TreeOptions options_;
  std::map<int64_t, Member> members_;
  std::map<int64_t, int64_t> sessions_;  // Each with its leader's start ticks.
  Tally cpu_us_, system_us_, read_bytes_, write_bytes_;
  bool scanned_ = false;
  bool missed_a_member_ = false;
};

}  // namespace headroom
