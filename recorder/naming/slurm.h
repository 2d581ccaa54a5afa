#pragma once

#include <optional>
#include <string_view>

#include "recorder/naming/dossier.h"
#include "recorder/naming/host_files.h"

namespace headroom {

std::optional<Classification> ClassifySlurm(std::string_view path);
NextLook LookUpSlurm(HostFiles& files, Dossier& dossier);

}  // namespace headroom
