#pragma once

#include <string>
#include <vector>

#include "queries/events.h"
#include "tools/reports/answer.h"

namespace headroom {

std::string RenderEvents(const Window& window, const std::vector<RecordedEvent>& events,
                         const Output& output);

// Its detail in words.
std::string DescribeEvent(const RecordedEvent& event);
Json EventJson(const RecordedEvent& event);
// "exit code 137 (SIGKILL)"
std::string DescribeExitCode(int64_t code);

}  // namespace headroom
