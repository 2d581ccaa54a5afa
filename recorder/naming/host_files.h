#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "recorder/naming/growing_file.h"
#include "recorder/naming/metadata_file.h"

namespace headroom {

// A host's files as look-ups see them. For one thread.
class HostFiles {
 public:
  using Index = std::map<std::string, std::string, std::less<>>;
  using Indexer = std::function<Index(const Descriptor&)>;
  using LineIndexer = std::function<void(std::string_view line, Index&)>;

  explicit HostFiles(Directory root) : root_(std::move(root)) {}

  [[nodiscard]] const Directory& root() const { return root_; }
  // A value from a file or folder that many containers share, which is indexed once per change.
  // Empty if there is none. A path always goes with the same indexer.
  std::string Find(const MetadataPath& path, const Indexer& indexer, std::string_view key);
  // The index of a log's last few MiB, to which each new line is added once.
  const Index& IndexOfLog(const MetadataPath& path, const LineIndexer& indexer);

  // From etc/passwd, since asking the C library would ask our own container, or the network.
  // The number stands in for a user who is not there.
  std::string UserName(int64_t uid);
  std::optional<MetadataPath> InHome(int64_t uid, std::string_view relative);

 private:
  struct Indexed {
    ChangeDetector detector;
    Index index;
  };

  struct IndexedLog {
    static constexpr int64_t kBacklogBytes = 2 * kMiB;

    GrowingFile file{kBacklogBytes};
    int64_t read_bytes = 0;
    Index index;
  };

  Directory root_;
  std::map<std::string, IndexedLog> logs_;
  std::map<std::string, Indexed> indexed_;
};

}  // namespace headroom
