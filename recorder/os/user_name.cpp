#include "recorder/os/user_name.h"

#include <pwd.h>

#include <vector>

namespace headroom {

std::string LoginNameOf(int64_t uid) {
  std::vector<char> texts(16UL * 1024);
  passwd entry{};
  passwd* found = nullptr;
  getpwuid_r(static_cast<uid_t>(uid), &entry, texts.data(), texts.size(), &found);
  return found != nullptr ? std::string(found->pw_name) : std::to_string(uid);
}

}  // namespace headroom
