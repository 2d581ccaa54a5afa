#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace headroom {

// A command's options, from its flags and its configuration file. Each getter gives nothing for an
// option that was not given, and throws UsageError for a value that is not of its kind.
struct Arguments {
  std::map<std::string, std::vector<std::string>> values;  // A switch that is on has one.
  std::vector<std::string> operands;
  // Reads the same command line, and so the configuration file, again.
  std::function<Arguments()> reread;
  // Only for a request over HTTP, whose answer is bounded in time and size.
  std::function<bool()> is_overdue;

  [[nodiscard]] bool Has(const std::string& name) const { return values.contains(name); }
  [[nodiscard]] std::vector<std::string> All(const std::string& name) const;
  [[nodiscard]] std::optional<std::string> Text(const std::string& name) const;
  // Empty if it was not given.
  [[nodiscard]] std::string File(const std::string& name) const;
  // One of `choices`, of which the first is the default.
  [[nodiscard]] std::string Choice(const std::string& name,
                                   const std::vector<std::string>& choices) const;
  [[nodiscard]] std::optional<int64_t> DurationMs(const std::string& name,
                                                  int64_t least_ms = 1) const;
  [[nodiscard]] std::optional<int64_t> SizeBytes(const std::string& name,
                                                 int64_t least_bytes = 1) const;
  // These two must be above zero.
  [[nodiscard]] std::optional<double> Cores(const std::string& name) const;
  [[nodiscard]] std::optional<double> Number(const std::string& name) const;
  [[nodiscard]] std::optional<int64_t> TimeMs(const std::string& name, int64_t now_ms) const;
  // Each KEY=VALUE.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> Pairs(
      const std::string& name) const;

  // Throws the UsageError that says what the option takes.
  [[noreturn]] void Reject(const std::string& name, const std::string& expected) const;
};

}  // namespace headroom
