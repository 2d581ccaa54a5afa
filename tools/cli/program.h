#pragma once

#include <string>
#include <vector>

namespace headroom {

// Runs a command line, without the program's name, and returns the exit status.
int RunProgram(const std::vector<std::string>& words);

}  // namespace headroom
