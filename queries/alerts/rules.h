#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "queries/read/selection.h"

namespace headroom {

enum class AlertKind : uint8_t {
  kOomKill,
  kCrashLoop,
  kMemoryLimitSoon,
  kThrottled,
  kMemoryPressure,
  kPidsLimitSoon,
  kNodeMemorySoon,
  kRecorderStopped,
};

// docs/alerts.md says what each means for each kind. A kind has no use for those that are zero.
struct AlertSettings {
  double above_ratio = 0;
  int64_t for_ms = 0;
  int64_t within_ms = 0;
  int64_t count = 0;
  bool is_on = true;
};

struct AlertKindInfo {
  AlertKind kind;
  std::string_view name;
  bool is_critical;  // Otherwise it is a warning.
  AlertSettings defaults;
};
std::span<const AlertKindInfo> AlertKinds();
inline const AlertKindInfo& Info(AlertKind kind) { return AlertKinds()[static_cast<size_t>(kind)]; }

// The defaults, and the user's changes to them. Of two rules that apply, the later wins.
class AlertRules {
 public:
  // Each is such as "throttled above=50% for=10m where namespace=batch". Throws UsageError.
  explicit AlertRules(const std::vector<std::string>& texts = {});

  // For a kind about a node, the container has only its node and partition.
  [[nodiscard]] AlertSettings For(AlertKind kind, const Container& container) const;
  // The lowest threshold and the longest duration that any container can have.
  [[nodiscard]] AlertSettings Widest(AlertKind kind) const;

 private:
  struct Rule {
    std::optional<AlertKind> kind;  // All if absent.
    AlertSettings changes;          // What is zero stays as it was.
    Selection selection;
  };

  static Rule Parse(const std::string& text);

  std::vector<Rule> rules_;
};

}  // namespace headroom
