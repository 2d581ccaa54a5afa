#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace headroom {

// The real recorder at 1 s on real cgroups, each with a busy process and a network of its own.
void BenchCollect(int64_t cgroups, int64_t duration_s);

// 400 simulated days of 100 containers through the real store, and then queries on the result.
void BenchYear(const std::string& file);

// Imports into a new file: generated tables, or else what these arguments of `import` name.
void BenchImport(const std::vector<std::string>& arguments);

}  // namespace headroom
