#pragma once

#include <cstdint>
#include <string>

namespace headroom {

// The login name, or the number if there is none. It may ask a directory server, and so be slow.
std::string LoginNameOf(int64_t uid);

}  // namespace headroom
