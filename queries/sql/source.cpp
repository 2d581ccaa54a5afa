#include "queries/sql/source.h"

#include <fmt/core.h>

#include "schema/db/open.h"
#include "schema/db/packs.h"
#include "schema/db/views.h"
#include "schema/extension/extension.h"

namespace headroom {

SqlSource::SqlSource(std::filesystem::path file, Connection merged)
    : file_(std::move(file)), merged_(Extended(std::move(merged))) {}

std::shared_ptr<Connection> SqlSource::Open() {
  return merged_ ? merged_ : Extended(OpenForReading(file_));
}

std::shared_ptr<Connection> SqlSource::Extended(Connection db) {
  if (!ViewsAreCurrent(db)) CreateTemporaryViews(db);
  AddAllSamples(db.handle(), &damaged_chunks_);
  AddWeightedPercentile(db.handle());
  db.RunScript("BEGIN");
  return std::make_shared<Connection>(std::move(db));
}

std::optional<std::string> SqlSource::Damage() const {
  if (damaged_chunks_.empty()) return std::nullopt;
  DamagedChunks chunks;
  for (const int64_t id : damaged_chunks_) chunks.insert({Subject::kContainer, id});
  Connection db = OpenForReading(file_, Views::kSkipped);
  return DescribeLeftOut(db, chunks, file_);
}

}  // namespace headroom
