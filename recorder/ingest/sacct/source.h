#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "recorder/ingest/sacct/job_use.h"
#include "recorder/ingest/staging.h"
#include "recorder/naming/description.h"

namespace headroom {

// Stages the finished jobs of sacct's listings. As in a recording, a job is one run on each of its
// nodes. Its rows hold its mean CPU and its peak memory, and no `memory_bytes`, which is unknown.
class SacctSource {
 public:
  SacctSource(const ImportOptions& options, Staging& staging)
      : options_(options), staging_(staging) {}

  // These throw Error.
  void Read(const InputFile& file, const ImportProgress& progress);
  void Finish();

 private:
  void Add(const SacctJob& job);
  void StageRun(const SacctRow& job, const Description& description, const SacctUse& use,
                const Window& life, size_t node_index);

  const ImportOptions& options_;
  Staging& staging_;
  std::map<std::string, int64_t> unfinished_jobs_;  // By state.
  int64_t unstarted_jobs_ = 0;
  int64_t unmeasured_jobs_ = 0;
  int64_t brief_jobs_ = 0;
};

}  // namespace headroom
