#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tools/alerts/sender.h"
#include "tools/cli/command.h"

namespace headroom {

Option AlertRuleOption();
// --alert-url first, and then those that need it.
Options AlertFlags();
AlertOptions AlertOptionsOf(const Arguments& arguments,
                            std::vector<std::filesystem::path> databases);

// What a `why` command needs to find the same files, for a shell.
std::string WhyOptionsOf(const Arguments& arguments);

}  // namespace headroom
