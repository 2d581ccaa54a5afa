#include "recorder/os/log.h"

#include <cerrno>
#include <cstdio>
#include <mutex>
#include <set>
#include <system_error>

#include "schema/model/text.h"

namespace headroom {

void Log(std::string_view message) {
  // A log that cannot be written is no reason to stop recording.
  static_cast<void>(std::fputs(("headroom: " + Printable(message) + "\n").c_str(), stderr));
}

void LogOnce(const std::string& message) {
  constexpr size_t kMostRemembered = 1000;
  static std::mutex mutex;
  static std::set<std::string> logged;
  const std::scoped_lock lock(mutex);
  if (logged.size() < kMostRemembered && logged.insert(message).second) Log(message);
}

std::string LastSystemError() { return std::generic_category().message(errno); }

}  // namespace headroom
