#pragma once

#include <span>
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

// The columns of a table of sacct or squeue.
class SlurmTable {
 public:
  explicit SlurmTable(std::span<const std::string> header);

  // Splits a line at each |, but for those in the job's name, which Slurm does not escape.
  [[nodiscard]] std::vector<std::string_view> CellsOf(std::string_view line) const;
  // Takes one cell for each column. A step, such as 1234.batch, gets no `id`.
  [[nodiscard]] SlurmRecord RecordOf(std::span<const std::string_view> cells) const;
  [[nodiscard]] bool Has(std::string SlurmRecord::* field) const;
  [[nodiscard]] size_t size() const { return columns_.size(); }

 private:
  std::vector<std::string SlurmRecord::*> columns_;
};
// The names in a header with | between them.
std::vector<std::string> SplitSlurmHeader(std::string_view line);

// Whether it starts as the log of jobcomp/filetxt does, which only ever grows.
bool IsJobCompletionLog(std::string_view text);

// Reads that log, `scontrol show job`, or a table of sacct or squeue with | between its columns.
// Throws Error, with the cause, for anything else.
std::vector<SlurmRecord> ParseSlurmListing(std::string_view text);

}  // namespace headroom
