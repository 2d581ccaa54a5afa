#pragma once

#include <string>
#include <string_view>

namespace headroom {

// One line on stderr, from any thread. Control characters in it are escaped.
void Log(std::string_view message);
// Only the first time that this process has the message.
void LogOnce(const std::string& message);

// The text of errno.
std::string LastSystemError();

}  // namespace headroom
