#pragma once

#include <cstdint>
#include <filesystem>

#include "schema/db/connection.h"

namespace headroom {

// Thrown for a file that is not a SQLite database at all, which may be one of ours, destroyed.
class NotADatabase : public Error {
 public:
  using Error::Error;
};

// The format that this program writes: the number of its last migration.
int64_t CurrentFormat();

// Throws unless the file is absent, empty, or a headroom database that this program understands.
// It creates nothing, not even SQLite's side files.
void RefuseForeignFile(const std::filesystem::path& file);

enum class Views : uint8_t { kLoaded, kSkipped };

// A connection that can neither write nor checkpoint. An older format reads as the current one.
Connection OpenForReading(const std::filesystem::path& file, Views views = Views::kLoaded);

// Creates or migrates the file. The caller holds the writer's lock, since SQLite before 3.51.3 can
// corrupt a file that two connections write or checkpoint at the same moment.
Connection OpenForWriting(const std::filesystem::path& file);

// An empty database in a temporary file without a name, which goes however the process ends.
Connection OpenScratchDatabase();

struct FileSizes {
  int64_t file_bytes = 0;
  int64_t wal_bytes = 0;
};
FileSizes SizesOf(const std::filesystem::path& file);

}  // namespace headroom
