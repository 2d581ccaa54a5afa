#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "recorder/os/descriptor.h"
#include "tests/support/temp_dir.h"

namespace headroom {

// One file under many names, so that one write gives an input to every reader of a folder.
class SharedFile {
 public:
  SharedFile(const TempDir& folder, const std::vector<std::string>& names);

  void Write(std::string_view bytes) const;

 private:
  Descriptor file_;
};

}  // namespace headroom
