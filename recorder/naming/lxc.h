#pragma once

#include <optional>
#include <string_view>

#include "recorder/naming/description.h"

namespace headroom {

std::optional<Classification> ClassifyLxc(std::string_view path);

}  // namespace headroom
