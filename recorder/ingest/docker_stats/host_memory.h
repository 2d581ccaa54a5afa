#pragma once

#include <optional>

namespace headroom {

// `docker stats` shows the host's memory as the limit of a container that has none, and does not
// say which it is. People set round limits, such as 512MiB, 1500MiB or 2GiB. A host has an odd
// amount, such as 15.54GiB, since its kernel keeps some.

// The host's memory, if the largest limit that was shown is not round.
std::optional<double> GuessHostBytes(double largest_limit_bytes);
// `host_bytes` may be the nominal size, and the true one changes a little with each kernel.
bool IsHostsMemory(double limit_bytes, double host_bytes);

}  // namespace headroom
