#pragma once

#include <functional>
#include <string>
#include <vector>

#include "recorder/ingest/docker_stats/reading.h"
#include "recorder/ingest/input_file.h"
#include "recorder/ingest/options.h"

namespace headroom {

// Gives `visit` each row of a saved `docker stats`, with its name, node and `unix_ms` filled in.
// Throws Error with the line, the cause and the cure.
void ReadDockerStatsLog(const InputFile& file, const ImportOptions& options,
                        const ImportProgress& progress, std::vector<std::string>& notes,
                        const std::function<void(DockerReading&)>& visit);

}  // namespace headroom
