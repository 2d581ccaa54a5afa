#include "schema/model/identity.h"

#include <fmt/core.h>

namespace headroom {

bool Identity::is_pause() const {
  const auto container = labels.find("container");
  return runtime == "kubernetes" && container != labels.end() &&
         container->second == kPauseContainer;
}

std::string StableHash(std::string_view unique_key) {
  // FNV-1a, then MurmurHash3's finalizer so that similar keys differ in their first digits too.
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : unique_key) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  hash = (hash ^ (hash >> 33U)) * 0xff51afd7ed558ccd;
  hash = (hash ^ (hash >> 33U)) * 0xc4ceb9fe1a85ec53;
  return fmt::format("{:016x}", hash ^ (hash >> 33U));
}

}  // namespace headroom
