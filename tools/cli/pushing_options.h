#pragma once

#include "tools/cli/command.h"
#include "tools/push/options.h"

namespace headroom {

// `push` has these without a prefix, and `record` with "push-".
Options PushFlags(const std::string& prefix);
PushOptions PushOptionsOf(const Arguments& arguments, const std::string& prefix,
                          std::filesystem::path database);

// Each NAME=VALUE of the option, as "Name: value".
std::vector<std::string> HttpHeadersOf(const Arguments& arguments, const std::string& option);

}  // namespace headroom
