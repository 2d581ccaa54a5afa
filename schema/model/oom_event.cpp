#include "schema/model/oom_event.h"

namespace headroom {

Event OomEvent(const std::string& container_id, const OomKill& kill) {
  return {"oom_kill",
          container_id,
          {{"kills", static_cast<double>(kill.kills)},
           {"limit", ToScalar(kill.limit)},
           {"memory_limit_bytes", ToScalar(kill.memory_limit_bytes)},
           {"inferred", kill.inferred},
           {"evidence", ToScalar(kill.evidence)}}};
}

}  // namespace headroom
