#pragma once

#include "recorder/naming/host_files.h"
#include "recorder/naming/resolver_state.h"

namespace headroom {

// Adds what Podman's log of events has on a container: its name, image, labels and pod, and how
// its run ended. False if the log does not have its run, or not yet.
bool ReadPodmanEvents(HostFiles& files, ResolverState& state);

}  // namespace headroom
