#pragma once

#include <optional>
#include <string_view>

#include "recorder/naming/dossier.h"
#include "recorder/naming/host_files.h"

namespace headroom {

// Fills in the dossier's `cri` from the files of containerd, CRI-O or cri-dockerd, or failing those
// from the names of the kubelet's logs.
NextLook ReadCriFiles(HostFiles& files, std::string_view pod_uid, Dossier& dossier);

}  // namespace headroom
