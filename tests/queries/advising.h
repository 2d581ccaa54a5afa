#pragma once

#include <gmock/gmock.h>

#include "queries/advice/advice.h"
#include "tests/support/history_builder.h"
#include "tests/support/query_helpers.h"
#include "tests/support/temp_dir.h"

namespace headroom {

class Advising : public testing::Test {
 protected:
  HistoryBuilder::Run& Start(const std::string& name, double memory_bytes, double cores = 0.25,
                             const std::string& workload = "") {
    HistoryBuilder::Run& run = builder_.Start(name);
    run.values = {{Metric::kMemory, memory_bytes}, {Metric::kCpu, cores}};
    run.identity.workload = workload;
    return run;
  }
  void Hours(int64_t hours) { builder_.TickFor(hours * kHourMs, kHourMs); }
  void Days(int64_t days) { builder_.TickFor(days * kDayMs, 6 * kHourMs); }
  void Kill(const std::string& name, const std::string& whose_limit) {
    const HistoryBuilder::Run& run = builder_[name];
    Batch batch = builder_.NextBatch();
    batch.events.push_back({"oom_kill",
                            run.identity.container_id,
                            {{"kills", 1.0},
                             {"limit", whose_limit},
                             {"memory_limit_bytes", ToScalar(run.limits.memory_bytes.in_effect)}}});
    builder_.store().Write(batch);
  }

  Advice AdviseAll(AdvicePolicy policy = AdvicePolicy::kHeadroom, const Selection& selection = {}) {
    Fleet fleet = FleetOf({folder_.path()});
    const int64_t now_ms = builder_.clock.now.unix_ms;
    return QueryAdvice(fleet, {now_ms - (14 * kDayMs), now_ms}, selection, policy);
  }
  WorkloadAdvice Advise(const std::string& name, AdvicePolicy policy = AdvicePolicy::kHeadroom) {
    return AdviseAll(policy, {.names = {name}}).workloads.at(0);
  }
  Sizing Size(const std::string& name, AdvicePolicy policy = AdvicePolicy::kHeadroom) {
    return Advise(name, policy).advised;
  }

  TempDir folder_;
  HistoryBuilder builder_{folder_ / "node1.db"};
};

}  // namespace headroom
