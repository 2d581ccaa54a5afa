#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace headroom {

// One job as Slurm writes it. Empty is not given.
struct SlurmRecord {
  std::string id;  // The job's own number, which an array's task has too.
  std::string sluid;
  std::string name;
  std::string user;
  std::string account;
  std::string partition;
  std::string array_job_id;
  std::string array_task_id;
  std::string state;
  std::string exit_code;  // CODE:SIGNAL
  std::string start_time;
  std::string end_time;
  std::string nodes;  // A host list, such as node[01-04,07].
  std::string tres;   // Such as cpu=2,mem=400M,node=1.
  std::string cpus_per_task;

  auto operator<=>(const SlurmRecord&) const = default;
};

// Whether it starts as the log of jobcomp/filetxt does, which only ever grows.
bool IsJobCompletionLog(std::string_view text);

// Reads that log, `scontrol show job`, or a table of sacct or squeue with | between its columns.
// Throws Error, with the cause, for anything else.
std::vector<SlurmRecord> ParseSlurmListing(std::string_view text);

bool HostListHas(std::string_view host_list, std::string_view host);

}  // namespace headroom
