#pragma once

#include <string>
#include <string_view>

#include "recorder/ingest/docker_stats/columns.h"
#include "recorder/ingest/staged_row.h"

namespace headroom {

// One container in one snapshot of `docker stats`.
struct DockerReading {
  std::string time;  // As written. Empty if its line has none.
  std::string node;
  std::string id;
  std::string name;
  // The sums of its network and disk rates hold the totals since the container's start.
  StagedRow row;

  // Throws BadCell, which names `header`.
  void Set(DockerColumn column, std::string_view header, std::string_view cell);
  // With --all, Docker lists a stopped container with zeros.
  [[nodiscard]] bool is_stopped() const;
};

}  // namespace headroom
