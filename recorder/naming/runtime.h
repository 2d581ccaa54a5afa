#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "recorder/naming/resolver_state.h"

namespace headroom {

struct Snapshots;
class Directory;
class HostFiles;

// One row of the table of runtimes, which is in runtime.cpp.
struct Runtime {
  // As in the descriptions that `classify` returns.
  std::string_view name;
  // Recognises a cgroup by its path. It runs on the sampling path, so it reads no file.
  std::optional<Classification> (*classify)(std::string_view path) = nullptr;
  // For a path that no `classify` knows and that is too plain to tell by. It may look in /run.
  std::optional<Classification> (*classify_on_host)(std::string_view path,
                                                    const Directory& host_root) = nullptr;
  // Adds to the resolver state what the path cannot say. Null if there is nothing more to learn.
  NextLook (*look_up)(HostFiles&, Snapshots&, ResolverState&) = nullptr;
  // The sum of the versions of the snapshots that `look_up` reads. When it changes, all of the
  // runtime's containers are looked up again.
  int64_t (*snapshots_version)(const Snapshots&) = nullptr;
  // False where two users may choose the same name, so that a workload begins with its user.
  bool has_unique_workloads = false;
  // Whether a look-up in a user's slice may read that user's home folder, which can hang.
  bool reads_home_folders = true;
};

// The row with this name, or an empty row.
const Runtime& RuntimeNamed(std::string_view name);

}  // namespace headroom
