#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "recorder/ingest/input_file.h"
#include "recorder/ingest/options.h"
#include "recorder/naming/slurm_listing.h"

namespace headroom {

// One line of sacct: a job, or one of its steps.
struct SacctRow {
  SlurmRecord record;
  std::string job;   // As listed: 1234, 1235_2 for an array's task, or 1236+0 for a component.
  std::string step;  // batch, extern or a number. Empty for the job itself.
  std::string cluster;
  std::optional<Window> life;  // Absent until it has started and ended.
  std::vector<std::string> hosts;
  std::optional<double> nodes;
  std::optional<double> tasks;
  std::optional<double> allocated_cpus;  // On all its nodes, like the next three.
  std::optional<double> allocated_bytes;
  std::optional<double> cpu_s;
  std::optional<double> summed_peaks_bytes;
  std::optional<double> task_peak_bytes;  // MaxRSS: the peak of its largest task.
};

struct SacctJob {
  SacctRow row;
  std::vector<SacctRow> steps;
};

// Gives `visit` each job in the output of `sacct --parsable2` or `--parsable`, and adds a note on
// the fields that it lacks. Throws Error with the line, the cause and the cure, as it does for a
// BadCell from `visit`.
void ReadSacctListing(const InputFile& file, const ImportOptions& options,
                      const ImportProgress& progress, std::vector<std::string>& notes,
                      const std::function<void(const SacctJob&)>& visit);

}  // namespace headroom
