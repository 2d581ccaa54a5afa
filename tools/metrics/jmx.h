#pragma once

#include <cstdint>
#include <string>

#include "queries/read/fleet.h"

namespace headroom {

// The parameters of Hadoop's /jmx. Either may be empty.
struct JmxQuery {
  std::string qry;  // A pattern of object names, such as Hadoop:name=ContainerResource_*,*
  std::string get;  // NAME::ATTRIBUTE
};

// {"beans": [...]}, as of the newest sample. Throws UsageError or NotFound.
std::string RenderJmx(Fleet& fleet, const JmxQuery& query, int64_t now_ms);

}  // namespace headroom
