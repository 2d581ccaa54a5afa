#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "recorder/ingest/options.h"
#include "schema/db/connection.h"

namespace headroom {

// Merges files into `db`, in the caller's transaction, by the rule of schema/model/overlap.h. What
// `db` has already ranks above them all.
class Merge {
 public:
  Merge(Connection& db, ImportResult& result);

  // Best file first. All of its ticks must be rolled up.
  void Add(Connection& source, const ImportProgress& progress);
  void Finish();

 private:
  void PutTicksInOrder();

  Connection& db_;
  ImportResult& result_;
  // All by the destination's rows.
  std::set<int64_t> merged_runs_;
  std::set<int64_t> extended_runs_;
  std::set<int64_t> runs_in_several_files_;
  std::set<int64_t> extended_nodes_;
  std::map<int64_t, int64_t> out_of_order_from_ms_;  // By node.
};

}  // namespace headroom
