#include "schema/model/devices.h"

#include <string>

#include "schema/model/text.h"

namespace headroom {

bool MatchesAnyOf(std::string_view patterns, std::string_view text) {
  const std::string subject(text);
  while (!patterns.empty()) {
    const std::string glob = ReplaceAll(std::string(TakeUntil(patterns, '|')), ".*", "*");
    if (MatchesGlob(glob, subject)) return true;
  }
  return false;
}

}  // namespace headroom
