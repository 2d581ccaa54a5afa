#pragma once

#include <functional>
#include <span>
#include <string>

#include "tools/push/streams.h"

namespace headroom {

// Remote write 1.0: WriteRequest messages in Snappy's block format, each small enough for a proxy's
// usual limit. They must be sent in the order of the calls. A series' own labels beat `common`.
void EncodeWriteRequests(std::span<const PointsOfGroup> groups, const Labels& common,
                         const std::function<void(const std::string& body)>& send);

// A request without samples, which any receiver accepts from a sender that it admits.
std::string EmptyWriteRequest();

}  // namespace headroom
