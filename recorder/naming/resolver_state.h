#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "recorder/naming/description.h"
#include "recorder/naming/yarn_views.h"

namespace headroom {

// Which run of a container is ours. Docker and Podman describe only the latest.
struct EngineRun {
  std::string started_at;
  bool superseded = false;
};

// A Kubernetes container as its node knows it.
struct CriContainer {
  std::string name_space;
  std::string pod;
  std::string container;
  std::string image;
  std::optional<double> cpu_shares;
  bool is_final = false;  // The files have no more to tell while it runs.
};

// What the list of pods adds to that.
struct PodListing {
  std::string owner;  // A guess, until the pod is listed.
  Labels labels;
  std::optional<Requests> requests;
  std::optional<double> first_cpu_weight;  // When it changes, the pod has been resized.
};

// All that look-ups have learnt of one container. Each adds to it, so that what was learnt outlasts
// the files that it came from.
struct ResolverState {
  LookupRequest request;
  Description description;
  EngineRun engine_run;
  CriContainer cri;
  PodListing pod_listing;
  YarnContainer yarn;
};

// When a container is worth another look, if nothing else is heard of it.
enum class NextLook : uint8_t {
  kSoon,   // Something is missing.
  kLater,  // All is known, but may change.
  kNever,
};

}  // namespace headroom
