#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "recorder/naming/metadata_file.h"

namespace headroom {

// A host's files as look-ups see them. For one thread.
class HostFiles {
 public:
  using Index = std::map<std::string, std::string, std::less<>>;
  using Indexer = std::function<Index(const Descriptor&)>;

  explicit HostFiles(Directory root) : root_(std::move(root)) {}

  [[nodiscard]] const Directory& root() const { return root_; }
  // A value from a file or folder that many containers share, which is indexed once per change.
  // Empty if there is none. A path always goes with the same indexer.
  std::string Find(const MetadataPath& path, const Indexer& indexer, std::string_view key);

  // From etc/passwd, since asking the C library would ask our own container, or the network.
  // The number stands in for a user who is not there.
  std::string UserName(int64_t uid);
  std::optional<MetadataPath> InHome(int64_t uid, std::string_view relative);

 private:
  struct Indexed {
    ChangeDetector detector;
    Index index;
  };

  Directory root_;
  std::map<std::string, Indexed> indexed_;
};

}  // namespace headroom
