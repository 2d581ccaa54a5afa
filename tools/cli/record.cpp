#include "recorder/service/recorder.h"
#include "tools/cli/recording_options.h"
#include "tools/cli/shared_options.h"

namespace headroom {
namespace {

RecorderOptions RecorderOptionsOf(const Arguments& arguments) {
  RecorderOptions options{.duration_ms = arguments.DurationMs("duration"),
                          .collector = CollectorOptionsOf(arguments),
                          .retention = RetentionOf(arguments, {})};
  options.database = DatabaseToRecord(arguments);
  return options;
}

int RunRecord(const Arguments& arguments) {
  Record(RecorderOptionsOf(arguments), [&] { return RecorderOptionsOf(arguments.reread()); });
  return 0;
}

}  // namespace

Command RecordCommand() {
  return {"record", "", "Sample this machine and its containers into the database, until stopped",
          Concatenate({{DatabaseOption(), {"duration", "DURATION", "Stop after this long"}},
                       CollectorFlags(),
                       RetentionFlags()}),
          RunRecord};
}

}  // namespace headroom
