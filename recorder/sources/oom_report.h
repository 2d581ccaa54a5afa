#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "recorder/sources/kernel_log.h"
#include "recorder/sources/parse.h"
#include "schema/model/batch.h"

namespace headroom {

inline constexpr size_t kMostTasksKept = 10;

// One decision of the OOM killer. Cgroups are paths in the memory hierarchy, with no leading slash.
struct KernelKill {
  int64_t sequence = 0;  // Of the first record that names the victim.
  int64_t logged_us = 0;
  OomProcess victim;
  bool is_global = false;  // The machine ran out, and no cgroup's limit was hit.
  // These four are in the part of a report that the kernel drops beyond ten kills in five seconds.
  std::optional<std::string> cgroup;
  std::optional<std::string> limit_cgroup;
  Count limit_bytes;
  std::vector<OomProcess> largest_tasks;
  std::optional<std::string> group;  // The cgroup whose processes were all killed with the victim.
  int64_t processes = 1;
  bool is_carried_out = true;  // False while the victim is chosen, and not yet killed or counted.
  // What it added to the kernel's counters, which count the victim of a group kill twice.
  int64_t counted = 1;
  // The rest of a kill that was taken while the kernel was still printing it. `counted` is then
  // only what is new.
  bool is_sequel = false;
};

// Puts kills together from the kernel's records, which for one kill are, in this order:
//
//   hog invoked oom-killer: ...
//   memory: usage 65536kB, limit 65536kB, failcnt 31
//   [  pid  ]   uid  tgid total_vm      rss pgtables_bytes swapents oom_score_adj name
//   [   1549]     0  1549    12721    12489   135168        0           990 hog
//   oom-kill:constraint=...,oom_memcg=/pod,task_memcg=/pod/app,task=hog,pid=1549,uid=0
//   Memory cgroup out of memory: Killed process 1549 (hog) total-vm:..., anon-rss:49304kB, ...
//   Tasks in /pod/app are going to be killed due to memory.oom.group set
//   Memory cgroup out of memory: Killed process 1485 (sh) ...
//
// The first five may be missing, and the last two come only with a group kill.
class OomReportParser {
 public:
  explicit OomReportParser(int64_t page_bytes) : page_bytes_(page_bytes) {}

  void Feed(const KernelRecord& record);
  // The kills since the last call, oldest first.
  std::vector<KernelKill> Take();

 private:
  // What has been printed ahead of the next victim.
  struct Preamble {
    Count limit_bytes;
    size_t table_numbers = 0;  // In each row, between the pid and the name.
    std::vector<OomProcess> largest_tasks;
    std::set<int64_t> pids;
  };
  // The latest kill, which more records may belong to.
  struct Report {
    KernelKill kill;
    std::set<int64_t> listed_pids;
    std::set<int64_t> killed_pids;
    int64_t killed_lines = 0;
    int64_t last_us = 0;
    int64_t counted_when_taken = 0;
    // The latest member of its group. It was a new victim instead if a group is announced next.
    std::optional<KernelKill> last_member;

    // Whether a "Killed process" line is of this kill.
    [[nodiscard]] bool Claims(const KernelKill& killed) const;
    void AddKilled(const KernelKill& killed);
  };

  void ReadTableRow(std::string_view text);
  void ReadSummary(const KernelRecord& record);
  void ReadKilled(const KernelRecord& record, size_t mark);
  void ReadGroup(std::string_view cgroup);
  void Begin(KernelKill kill);
  void Flush();

  int64_t page_bytes_;
  std::string split_line_;
  std::string old_summary_;  // Kernels before 5.0: "Task in /A killed as a result of limit of /B".
  Preamble preamble_;
  std::optional<Report> report_;
  std::vector<KernelKill> kills_;
};

}  // namespace headroom
