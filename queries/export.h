#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "queries/read/selection.h"

namespace headroom {

// A raw sample, with all that an import needs to restore it.
struct ExportedSample {
  int64_t unix_ms = 0;
  // Each number stands for one container and limits version, so that a writer can keep its text.
  size_t version_number = 0;
  const Container* container = nullptr;  // Without an ending that lies beyond the window.
  const Limits* limits = nullptr;
  const Sample* sample = nullptr;  // With its derived metrics.
};

// Streams the window's raw samples, file by file and in order of time. A run that two files hold
// comes once. Adds a note if some of the window's raw samples have expired.
void ExportSamples(Fleet& fleet, const Window& window, const Selection& selection,
                   const std::function<void(const ExportedSample&)>& visit);

}  // namespace headroom
