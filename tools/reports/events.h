#pragma once

#include <string>
#include <vector>

#include "queries/events.h"
#include "tools/reports/answer.h"

namespace headroom {

void WriteEvents(const Plan& plan, const std::vector<RecordedEvent>& events, const Output& output,
                 const Sink& sink);

// Its detail in words.
std::string DescribeEvent(const RecordedEvent& event);
// The whole event: "web was resized: memory limit 200Mi → 300Mi."
std::string EventSentence(const RecordedEvent& event);
// A gap ends at its event's time. Any other event is an instant.
int64_t EventDurationMs(const RecordedEvent& event);
Json EventJson(const RecordedEvent& event);
// The victim or one of the tasks in the detail of an oom_kill: "java (pid 412, 1.2Gi)".
std::string DescribeOomProcess(const Json& process);

}  // namespace headroom
