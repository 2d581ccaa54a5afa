#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace headroom {

// The real recorder at 1 s on 1,000 real cgroups, beside a bare loop of reads and atop.
void BenchCollectCost();
// The same on 10,000, beside 1,000 with the same share of kept descriptors.
void BenchCollectScale();

// The daemon at 100 ms with churn, readers and short retention. Returns whether it stayed flat.
bool BenchSoak(int64_t minutes, const std::vector<std::string>& record_options);

// 400 simulated days of 100 containers through the real store, and then queries on the result.
void BenchYear(const std::string& file);

}  // namespace headroom
