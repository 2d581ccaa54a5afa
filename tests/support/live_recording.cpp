#include "tests/support/live_recording.h"

#include <fmt/core.h>

#include <stdexcept>

#include "recorder/os/clock.h"

namespace headroom {
namespace {

std::vector<std::string> LiveRecordCommand(const std::string& file,
                                           std::vector<std::string> options) {
  // The duration ends a recorder whose test has crashed.
  options.insert(options.begin(), {"record", "--db", file, "--duration", "10m"});
  return Headroom(std::move(options));
}

}  // namespace

LiveRecording::LiveRecording(std::vector<std::string> options)
    : process_(LiveRecordCommand(file(), std::move(options))) {
  AwaitFreshTick();
}

void LiveRecording::AwaitFreshTick() const {
  const std::string sql =
      fmt::format("SELECT max(unix_ms) > {} FROM node_samples", SystemClock().Now().unix_ms);
  if (!EventuallyTrue(file(), sql, 60)) throw std::runtime_error("no tick: " + process_.err());
}

double LiveRecording::Total(const std::string& name, const std::string& expression) const {
  return SqliteNumber(file(),
                      fmt::format("SELECT {} FROM containers WHERE name = '{}'", expression, name));
}

double LiveRecording::Newest(const std::string& name, const std::string& expression) const {
  return SqliteNumber(
      file(), fmt::format("SELECT {} FROM samples WHERE name = '{}' ORDER BY unix_ms DESC LIMIT 1",
                          expression, name));
}

}  // namespace headroom
