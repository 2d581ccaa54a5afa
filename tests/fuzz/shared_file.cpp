#include "tests/fuzz/shared_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "tests/fuzz/require.h"

namespace headroom {

SharedFile::SharedFile(const TempDir& folder, const std::vector<std::string>& names) {
  const std::string first = folder / names.front();
  folder.Write(names.front(), "");
  file_ = Descriptor(open(first.c_str(), O_WRONLY | O_CLOEXEC));
  for (size_t index = 1; index < names.size(); ++index) {
    const std::filesystem::path link = folder / names[index];
    std::filesystem::create_directories(link.parent_path());
    std::filesystem::create_hard_link(first, link);
  }
}

void SharedFile::Write(std::string_view bytes) const {
  Require(pwrite(file_.get(), bytes.data(), bytes.size(), 0) == std::ssize(bytes) &&
              ftruncate(file_.get(), std::ssize(bytes)) == 0,
          "the scratch file can be written");
}

}  // namespace headroom
