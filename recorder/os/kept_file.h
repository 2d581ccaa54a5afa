#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "recorder/os/descriptor.h"
#include "recorder/os/directory.h"

namespace headroom {

// For the database, sockets, listings and files that are opened for one read.
inline constexpr int64_t kReservedDescriptors = 256;

// How many descriptors may be kept open between ticks. For one thread; it outlives its users.
struct DescriptorBudget {
  int64_t left = 0;
};

// A file that is read at every tick. Reading a kept descriptor costs a third of opening the file
// again, so it keeps one while the budget lasts.
class KeptFile {
 public:
  KeptFile() = default;
  KeptFile(const KeptFile&) = delete;
  KeptFile& operator=(const KeptFile&) = delete;
  ~KeptFile() { Release(); }

  // Valid as for ReadWhole. With no budget nothing is kept, which suits files that may be replaced.
  std::optional<std::string_view> Read(const Directory& root, std::string_view folder,
                                       std::string_view name, DescriptorBudget* budget);
  // Holds a folder open, so that an ordinary file system cannot give its inode to a successor.
  void Pin(const Directory& root, std::string_view folder, DescriptorBudget& budget);
  void Release();

 private:
  void Keep(Descriptor file, DescriptorBudget* budget);

  DescriptorBudget* budget_ = nullptr;
  Descriptor kept_;
  int64_t misses_ = 0;  // Reads in a row at which the file was absent.
};

}  // namespace headroom
