#include "schema/db/packs.h"

#include <fmt/core.h>

#include <algorithm>

#include "schema/db/layout.h"
#include "schema/db/slot_rows.h"
#include "schema/model/text.h"

namespace headroom {

std::optional<TickPack> PackAround(Connection& db, int64_t tick) {
  Cursor row = db.Query(
      "SELECT first_tick, last_tick, packed_tick FROM _pack WHERE first_tick <= ?"
      " ORDER BY first_tick DESC LIMIT 1",
      tick);
  if (!row.Next() || row.Int(1) < tick) return std::nullopt;
  return TickPack{row.Int(0), row.Int(1), row.Int(2)};
}

Window TimesOf(Connection& db, const DamagedChunk& chunk) {
  Cursor pack = db.Query(kPackOfTickSql, SlotOf(chunk.id));
  return pack.Next() ? Window{pack.Int(2), pack.Int(3)} : Window{};
}

std::string DescribeDamage(Connection& db, const DamagedChunks& chunks) {
  const auto [subject, id] = *chunks.begin();
  const Window times = TimesOf(db, *chunks.begin());
  const std::string name = db.Text(
      fmt::format("SELECT name FROM _{} WHERE id = ?", SubjectName(subject)), SeriesIdOf(id));
  return fmt::format(
      "the packed samples of {} {} from {} to {} are damaged{}", SubjectName(subject),
      Printable(name), FormatUtc(times.from_ms), FormatUtc(times.to_ms),
      chunks.size() == 1 ? "" : fmt::format(", and so are other chunks ({})", chunks.size() - 1));
}

std::string DescribeLeftOut(Connection& db, const DamagedChunks& chunks,
                            const std::filesystem::path& file) {
  return fmt::format("{0}: {1}; this answer lacks them: see `headroom check --db {0}`",
                     file.string(), DescribeDamage(db, chunks));
}

SampleReader::SampleReader(Connection& db, Subject subject, DamagedChunks& damaged,
                           std::span<const Metric> metrics, std::vector<int64_t> series_ids)
    : db_(db),
      subject_(subject),
      damaged_(damaged),
      decoder_(subject, metrics),
      series_ids_(std::move(series_ids)),
      last_packed_tick_(
          db.Int("SELECT packed_tick FROM _pack ORDER BY first_tick DESC LIMIT 1").value_or(0)) {}

SampleReader::Decoded* SampleReader::PackOf(int64_t tick) {
  if (tick > last_packed_tick_) return nullptr;
  if (Decoded* known = packs_.Find(tick)) return known;
  Cursor row = db_.Query(kPackOfTickSql, tick);
  if (!row.Next()) return nullptr;
  Decoded& decoded = packs_.Add({row.Int(0), row.Int(1), row.Int(2), row.Int(3)},
                                {{row.Int(0), row.Bytes(subject_ == Subject::kContainer ? 4 : 5)}});
  OpenPack& pack = decoded.pack;
  VisitSlot(db_,
            fmt::format("SELECT id, data FROM {} WHERE id BETWEEN ? AND ?", ChunkTable(subject_)),
            row.Int(0), series_ids_, [&](size_t /*position*/, const Cursor& chunk) {
              if (!pack.Add(SeriesIdOf(chunk.Int(0)), chunk.Bytes(1)))
                damaged_.insert({subject_, chunk.Int(0)});
            });
  decoded.version = pack.ColumnNamed("spell");
  decoded.interval = pack.ColumnNamed("interval_ms");
  for (const MetricInfo* info : decoder_.metrics()) {
    if (const std::optional<size_t> column = pack.ColumnNamed(info->column))
      decoded.metrics.emplace_back(*column, info);
  }
  return &decoded;
}

void SampleReader::Read(int64_t tick, const Visitor& visit) {
  Decoded* decoded = PackOf(tick);
  if (decoded == nullptr) {
    VisitSlot(db_, decoder_.sql(), tick, series_ids_, [&](size_t position, const Cursor& cursor) {
      SampleRow row = decoder_.Decode(cursor);
      visit(position, row);
    });
    return;
  }
  OpenPack& pack = decoded->pack;
  auto wanted = series_ids_.begin();
  for (const OpenPack::Row& packed : pack.RowsOf(tick)) {
    const auto integer = [&](std::optional<size_t> column) {
      const double number = column ? pack.At(packed, *column).value_or(0) : 0;
      return IsStoredAsInteger(number) ? static_cast<int64_t>(number) : 0;
    };
    SampleRow row{packed.series_id, integer(decoded->version), {integer(decoded->interval), {}}};
    for (const auto& [column, info] : decoded->metrics) {
      if (const std::optional<double> stored = pack.At(packed, column))
        row.sample.amounts.Set(info->metric, *stored / info->stored_per_amount);
    }
    if (wanted != series_ids_.end() && *wanted != row.series_id)
      wanted = std::lower_bound(wanted, series_ids_.end(), row.series_id);
    visit(static_cast<size_t>(wanted - series_ids_.begin()), row);
  }
}

int64_t SampleReader::Count(int64_t tick) {
  if (const Decoded* decoded = PackOf(tick)) return std::ssize(decoded->pack.RowsOf(tick));
  const std::string table = SeriesTable(subject_, Tier::kRaw);
  if (series_ids_.empty()) {
    return db_
        .Int(fmt::format("SELECT count(*) FROM {} WHERE id BETWEEN ? AND ?", table), RowId(tick, 0),
             RowId(tick, kLastSeriesId))
        .value_or(0);
  }
  int64_t samples = 0;
  VisitSlot(db_, fmt::format("SELECT id FROM {} WHERE id BETWEEN ? AND ?", table), tick,
            series_ids_, [&](size_t /*position*/, const Cursor& /*row*/) { ++samples; });
  return samples;
}

}  // namespace headroom
