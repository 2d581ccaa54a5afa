#pragma once

#include <optional>
#include <string_view>

#include "recorder/naming/host_files.h"
#include "recorder/naming/resolver_state.h"

namespace headroom {

// Fills in the resolver state's `cri` from the files of containerd, CRI-O or cri-dockerd, or
// failing those from the names of the kubelet's logs.
NextLook ReadCriFiles(HostFiles& files, std::string_view pod_uid, ResolverState& state);
// Notes how the run ended, once containerd or CRI-O has written that down.
NextLook ReadCriEnding(const Directory& root, ResolverState& state);
// The pod and its namespace, from the folder of its logs.
CriContainer FindPodName(HostFiles& files, std::string_view pod_uid);

}  // namespace headroom
