#pragma once

#include <fmt/core.h>

#include <fstream>
#include <string>
#include <vector>

#include "schema/model/quantity.h"
#include "tests/support/fake_host.h"

namespace headroom {

// The dev/kmsg of a fake host, in the words of Linux 6.1.
class FakeKernelLog {
 public:
  struct Task {
    std::string name;
    int pid = 0;
    int64_t rss_mib = 0;
  };
  struct Kill {
    std::string cgroup;
    std::string limit_cgroup;  // Empty when the host ran out.
    int64_t limit_mib = 64;
    std::vector<Task> tasks{{"hog", 900, 60}};  // The victim first.
    bool takes_group = false;
    bool is_rate_limited = false;
  };

  explicit FakeKernelLog(const FakeRecorder& recorder) : recorder_(recorder) {
    recorder.host.Write("dev/kmsg", "");
  }

  // The priority's upper bits are the facility, which is 0 only for the kernel itself.
  void Say(const std::string& text, int priority = 6) {
    std::ofstream(recorder_.host / "dev/kmsg", std::ios::app) << fmt::format(
        "{},{},{},-;{}\n", priority, ++sequence_, recorder_.clock.MonotonicUs() + 1000, text);
  }

  void Report(const Kill& kill) {
    const Task& victim = kill.tasks.front();
    const bool is_global = kill.limit_cgroup.empty();
    if (!kill.is_rate_limited) {
      Say(victim.name +
          " invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=0, oom_score_adj=0");
      if (!is_global) {
        Say(fmt::format("memory: usage {0}kB, limit {0}kB, failcnt 31", kill.limit_mib * 1024));
      }
      Say("[  pid  ]   uid  tgid total_vm      rss pgtables_bytes swapents oom_score_adj name");
      for (const Task& task : kill.tasks) {
        Say(fmt::format("[{0:7}]     0 {0:5}    99999 {1:8}   135168        0             0 {2}",
                        task.pid, task.rss_mib * kMiB / sysconf(_SC_PAGESIZE), task.name));
      }
      Say(
          fmt::format("oom-kill:constraint={},nodemask=(null),cpuset=/"
                      ",mems_allowed=0,{},task_memcg=/{},task={},"
                      "pid={},uid=0",
                      is_global ? "CONSTRAINT_NONE" : "CONSTRAINT_MEMCG",
                      is_global ? "global_oom" : "oom_memcg=/" + kill.limit_cgroup, kill.cgroup,
                      victim.name, victim.pid));
    }
    SayKilled(victim, is_global);
    if (!kill.takes_group) return;
    Say(fmt::format("Tasks in /{} are going to be killed due to memory.oom.group set",
                    kill.cgroup));
    for (const Task& task : kill.tasks) SayKilled(task, is_global);
  }

  // As when the ring buffer has wrapped.
  void Overwrite() {
    recorder_.host.Write("dev/kmsg", "");
    sequence_ += 1000;
  }

 private:
  void SayKilled(const Task& task, bool is_global) {
    Say(fmt::format("{}: Killed process {} ({}) total-vm:399996kB, anon-rss:{}kB, file-rss:0kB, "
                    "shmem-rss:0kB, UID:0 pgtables:132kB oom_score_adj:0",
                    is_global ? "Out of memory" : "Memory cgroup out of memory", task.pid,
                    task.name, task.rss_mib * 1024),
        3);
  }

  const FakeRecorder& recorder_;
  int64_t sequence_ = 0;
};

}  // namespace headroom
