#include "recorder/naming/classify.h"

#include "recorder/naming/docker.h"
#include "recorder/naming/systemd.h"

namespace headroom {

std::optional<Classification> Classify(std::string_view path) {
  for (const auto classify : {ClassifyDocker, ClassifySystemd}) {
    if (std::optional<Classification> classification = classify(path)) return classification;
  }
  return std::nullopt;
}

}  // namespace headroom
