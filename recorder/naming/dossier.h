#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "recorder/naming/description.h"

namespace headroom {

// Which run of a Docker container is ours. Its file describes only the latest.
struct DockerRun {
  std::string started_at;
  bool superseded = false;
};

// All that look-ups have learnt of one container. Each adds to it, so that what was learnt outlasts
// the files that it came from.
struct Dossier {
  Sighting sighting;
  Description description;
  DockerRun docker_run;
};

// When a container is worth another look, if nothing else is heard of it.
enum class NextLook : uint8_t {
  kSoon,   // Something is missing.
  kLater,  // All is known, but may change.
  kNever,
};

}  // namespace headroom
