#pragma once

#include <string>

#include "tools/cli/command.h"

namespace headroom {

// The manual page and bash completion are made from these texts, and rely on their layout.
std::string ProgramHelp();
std::string CommandHelp(const Command& command);

}  // namespace headroom
