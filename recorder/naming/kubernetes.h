#pragma once

#include <optional>
#include <string_view>

#include "recorder/naming/dossier.h"
#include "recorder/naming/host_files.h"
#include "recorder/naming/pod_list.h"

namespace headroom {

std::optional<Classification> ClassifyKubernetes(std::string_view path);
NextLook LookUpKubernetes(HostFiles& files, const PodList& pods, Dossier& dossier);

}  // namespace headroom
