#pragma once

#include <string>
#include <vector>

#include "tools/cli/command.h"

namespace headroom {

// `words` are those after the command's name. A flag beats the --config file. Throws UsageError.
Arguments ParseOptions(const Command& command, const std::vector<std::string>& words);

// The command's own, with --config and --help.
Options OptionsOf(const Command& command);

}  // namespace headroom
