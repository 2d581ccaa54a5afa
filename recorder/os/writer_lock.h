#pragma once

#include <cstdint>
#include <filesystem>

#include "recorder/os/descriptor.h"
#include "schema/model/error.h"

namespace headroom {

// A recorder holds the file, and will not let go soon.
class RecorderIsRunning : public Error {
 public:
  using Error::Error;
};

// The right to write a database, held on FILE.lock until destruction or the process's death.
// Locking the database itself is not an option: closing any descriptor of it drops SQLite's locks.
class WriterLock {
 public:
  enum class Holder : uint8_t {
    kRecorder,  // For as long as it runs: others are refused at once, with its pid.
    kBrief,     // For one job: others wait.
  };

  // Waits up to `patience_ms` for a brief holder. Throws RecorderIsRunning or Error.
  WriterLock(const std::filesystem::path& database, Holder holder, int64_t timeout_ms);

  // Whether a recorder has ever held this database's lock.
  static bool HadRecorder(const std::filesystem::path& database);

 private:
  Descriptor file_;
};

}  // namespace headroom
