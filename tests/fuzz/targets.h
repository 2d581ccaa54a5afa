#pragma once

#include <array>
#include <string_view>

namespace headroom {

// Each gives any bytes to some parsers, and returns whether they made something of them. It throws
// only for a fault: a result that cannot be right, or an exception that no caller expects.
bool FuzzKernelFiles(std::string_view input);
bool FuzzKernelLog(std::string_view input);
bool FuzzNetlink(std::string_view input);
bool FuzzCgroupPath(std::string_view input);
bool FuzzRuntimeFiles(std::string_view input);
bool FuzzPodList(std::string_view input);
bool FuzzSlurmListing(std::string_view input);
bool FuzzYarnReplies(std::string_view input);
bool FuzzQuantity(std::string_view input);
bool FuzzCsvImport(std::string_view input);
bool FuzzGwaImport(std::string_view input);
bool FuzzDockerStatsImport(std::string_view input);
bool FuzzSacctImport(std::string_view input);
bool FuzzPrometheusImport(std::string_view input);
bool FuzzAgentMessage(std::string_view input);
bool FuzzHistogram(std::string_view input);
bool FuzzChunk(std::string_view input);

struct FuzzTarget {
  std::string_view name;  // Also that of its folder in tests/fuzz/seeds.
  bool (*run)(std::string_view input);
};

inline constexpr auto kFuzzTargets = std::to_array<FuzzTarget>({
    {"kernel", FuzzKernelFiles},
    {"kernel_log", FuzzKernelLog},
    {"netlink", FuzzNetlink},
    {"cgroup_path", FuzzCgroupPath},
    {"runtime", FuzzRuntimeFiles},
    {"pod_list", FuzzPodList},
    {"slurm", FuzzSlurmListing},
    {"yarn", FuzzYarnReplies},
    {"quantity", FuzzQuantity},
    {"csv", FuzzCsvImport},
    {"gwa", FuzzGwaImport},
    {"docker_stats", FuzzDockerStatsImport},
    {"sacct", FuzzSacctImport},
    {"prometheus", FuzzPrometheusImport},
    {"agent", FuzzAgentMessage},
    {"histogram", FuzzHistogram},
    {"chunk", FuzzChunk},
});

}  // namespace headroom
