#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <random>
#include <span>
#include <string>

#include "queries/read/usage.h"
#include "tests/support/history_builder.h"

namespace headroom {

// A window's statistics, computed the slow and obvious way from every sample that was written.
struct Reference {
  int64_t samples = 0;
  Statistics statistics;
  std::optional<double> value_seconds;  // The value times seconds, summed.
  std::optional<double> plain_sum;
};
Reference ReferenceFor(std::span<const HistoryBuilder::Written> written,
                       const std::string& container_id, Metric metric, const Window& window);

// `tolerance` is relative.
testing::AssertionResult Agree(std::optional<double> actual, std::optional<double> expected,
                               double tolerance = 1e-9);
// Compares every metric of every run over the plan's window. `last` is compared only where asked.
void ExpectUsageOfModel(std::span<const HistoryBuilder::Written> written, Fleet& fleet,
                        const Plan& plan, double percentile_tolerance, bool with_last);

// Gives every stored metric a new value, or now and then none.
void VaryUse(HistoryBuilder::Run& run, std::mt19937_64& random);

// Days of a few containers that come and go, are resized, and have metrics that are unknown now and
// then; with uneven intervals, outages and steps of the clock.
void WriteRandomHistory(HistoryBuilder& builder, std::mt19937_64& random, int64_t duration_ms);

}  // namespace headroom
