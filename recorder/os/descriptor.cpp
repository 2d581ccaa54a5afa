#include "recorder/os/descriptor.h"

#include <sys/resource.h>

namespace headroom {

int64_t RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  return static_cast<int64_t>(setrlimit(RLIMIT_NOFILE, &raised) == 0 ? limit.rlim_max
                                                                     : limit.rlim_cur);
}

}  // namespace headroom
