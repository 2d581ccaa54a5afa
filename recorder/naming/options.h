#pragma once

namespace headroom {

// Where names come from, beyond the runtimes' own files.
struct NamingOptions {
  bool operator==(const NamingOptions&) const = default;
};

}  // namespace headroom
