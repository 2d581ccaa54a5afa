#pragma once

#include <optional>
#include <string>

#include "recorder/naming/host_files.h"
#include "recorder/naming/runtime.h"

namespace headroom {

extern const Runtime kDockerRuntime;
// A cgroup that is named by a bare id, until a runtime's files tell whose it is.
extern const Runtime kOciRuntime;

// The service of Compose, Swarm or Nomad that a container's labels name; else empty.
std::string WorkloadOfLabels(const Labels& labels);

// What dockerd has on file about a container.
struct DockerRecord {
  MetadataPath folder;
  std::string name;
  std::string image;
  Labels labels;  // Unchecked.
  NextLook next_look = NextLook::kSoon;
};
// Also notes in the resolver state how the run ended, if it has.
std::optional<DockerRecord> ReadDockerRecord(HostFiles& files, ResolverState& state);

}  // namespace headroom
