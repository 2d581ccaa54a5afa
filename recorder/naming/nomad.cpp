#include "recorder/naming/nomad.h"

#include <fmt/core.h>

#include "recorder/naming/path_words.h"
#include "schema/model/cgroup_path.h"

namespace headroom {
namespace {

std::optional<Classification> ClassifyNomad(std::string_view path) {
  constexpr size_t kUuidLength = 36;
  if (ParentOf(path).find("nomad") == std::string_view::npos) return std::nullopt;
  const std::string_view id = Between(LeafOf(path), "", path.ends_with(".scope") ? ".scope" : "");
  const std::string_view allocation = id.substr(0, kUuidLength);
  if (id.size() < kUuidLength + 2 || id[kUuidLength] != '.' ||
      !ConsistsOf(allocation, "0123456789abcdef-")) {
    return std::nullopt;
  }
  const std::string_view task = id.substr(kUuidLength + 1);
  // The job is not known, and tasks of different jobs share names, so the task is no workload.
  return Classification{.description = {.runtime = "nomad",
                                        .runtime_id = std::string(id),
                                        .name = fmt::format("{}-{}", task, allocation),
                                        .labels = {{"task", std::string(task)}}}};
}

}  // namespace

constinit const Runtime kNomadRuntime{.name = "nomad", .classify = ClassifyNomad};

}  // namespace headroom
