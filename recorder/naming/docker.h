#pragma once

#include <optional>
#include <string_view>

#include "recorder/naming/dossier.h"
#include "recorder/naming/host_files.h"

namespace headroom {

std::optional<Classification> ClassifyDocker(std::string_view path);
NextLook LookUpDocker(HostFiles& files, Dossier& dossier);

// What dockerd has on file about a container.
struct DockerRecord {
  MetadataPath folder;
  std::string name;
  std::string image;
  Labels labels;  // Unchecked.
  NextLook next_look = NextLook::kSoon;
};
// Also notes in the dossier how the run ended, if it has.
std::optional<DockerRecord> ReadDockerRecord(HostFiles& files, Dossier& dossier);

}  // namespace headroom
