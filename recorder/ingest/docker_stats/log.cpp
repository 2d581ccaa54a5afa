#include "recorder/ingest/docker_stats/log.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "recorder/ingest/docker_stats/lines.h"
#include "recorder/ingest/table/cell_text.h"
#include "recorder/ingest/table/cell_time.h"
#include "recorder/naming/path_words.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr std::string_view kHowToTimeSnapshots =
    "give --interval with the time between snapshots (500ms for a streaming docker stats), or log "
    "them with: while sleep 60; do date -Is; docker stats --no-stream; done";

// The time in a line such as "=== Sun Mar 1 12:00:00 UTC 2026 ===" or "Time: 1772366400".
std::string_view WithoutDecoration(std::string_view text) {
  constexpr std::string_view kDecoration = "=-#*[]<>()|,;:\" \t";
  const size_t colon = text.find(": ");
  if (colon < text.find_first_of(kDecimalDigits)) text.remove_prefix(colon);
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kDecoration)));
  return text.substr(0, text.find_last_not_of(kDecoration) + 1);
}

bool IsTimeLine(std::string_view text) {
  const std::string_view seconds = text.substr(0, text.find('.'));
  if (seconds.size() >= 10 && ParseDigits(seconds)) return true;
  return std::ranges::any_of(
      std::array{DateOrder::kDayFirst, DateOrder::kMonthFirst},
      [&](DateOrder order) { return ParseWrittenTime(text, order).has_value(); });
}

// Gives each row the time of its snapshot: the last time that was written, and --interval more for
// each snapshot since.
class DockerClock {
 public:
  // `start_ms` is the time of the first snapshot, if the log has no times.
  DockerClock(const ImportOptions& options, std::optional<int64_t> start_ms)
      : options_(options), date_order_(options.date_order), now_ms_(start_ms) {}

  [[nodiscard]] bool has_written_time() const { return !written_.empty(); }
  [[nodiscard]] std::optional<int64_t> now_ms() const { return now_ms_; }

  void SetTime(std::string_view text) {
    listed_.clear();
    has_header_ = false;
    if (text != written_) written_ms_ = Parse(text);
    written_ = text;
    now_ms_ = written_ms_;
  }
  void SeeHeader() {
    if (has_header_ && options_.interval_ms) Advance();
    has_header_ = true;
  }
  int64_t TimeOfRow(const std::string& container) {
    if (listed_.contains(container)) {
      if (!options_.interval_ms) {
        throw BadCell(fmt::format("the container is listed again with no new time before it: {}",
                                  kHowToTimeSnapshots));
      }
      Advance();
    }
    listed_.insert(container);
    if (!now_ms_) throw BadCell(fmt::format("the row has no time: {}", kHowToTimeSnapshots));
    if (*now_ms_ < 0 || *now_ms_ >= kLatestImportedMs) {
      throw BadCell("the row's time is not between the years 1970 and 2200: correct --interval");
    }
    return *now_ms_;
  }

 private:
  void Advance() {
    listed_.clear();
    if (now_ms_) *now_ms_ += options_.interval_ms.value_or(0);
  }
  int64_t Parse(std::string_view text) {
    try {
      return ParseCellTimeMs(text, options_.zone, [&] {
        if (!date_order_) date_order_ = DateOrderShownBy(text);
        if (date_order_) return *date_order_;
        throw BadCell(kEitherDateOrder);
      });
    } catch (const BadCell& fault) {
      throw BadCell(fmt::format("{} {}", QuoteCell(text), fault.what()));
    }
  }

  const ImportOptions& options_;
  std::optional<DateOrder> date_order_;
  std::optional<int64_t> now_ms_;
  std::string written_;
  int64_t written_ms_ = 0;
  bool has_header_ = false;
  std::set<std::string> listed_;  // In this snapshot.
};

class DockerLogPass {
 public:
  DockerLogPass(const InputFile& file, const ImportOptions& options,
                std::optional<int64_t> start_ms, std::vector<std::string>& notes)
      : options_(options), lines_(file), parser_(notes), clock_(options, start_ms) {}

  // Reads on to the next row that has figures.
  std::optional<DockerReading> Next() {
    try {
      while (const std::optional<std::string_view> text = lines_.Next()) {
        DockerLine line = parser_.Parse(*text);
        if (Place(line)) return std::move(line.reading);
      }
    } catch (const BadCell& fault) {
      // The cause may be a date that was not understood.
      lines_.Reject(fault.what() + (skipped_lines_ == 0 ? "" : " (" + SkippedLinesNote() + ")"));
    }
    if (parser_.is_within_object()) lines_.Reject("a { is never closed: close it");
    return std::nullopt;
  }

  [[nodiscard]] const DockerClock& clock() const { return clock_; }
  [[nodiscard]] const LineReader& lines() const { return lines_; }
  [[nodiscard]] std::string SkippedLinesNote() const {
    if (skipped_lines_ == 0) return "";
    return fmt::format("skipped {} of its lines, which are no time, header or row; the first is {}",
                       skipped_lines_, first_skipped_);
  }

 private:
  bool Place(DockerLine& line) {
    using enum DockerLine::Kind;
    DockerReading& reading = line.reading;
    const std::string_view time = WithoutDecoration(reading.time);
    if (line.kind == kText && !IsTimeLine(time)) {
      if (skipped_lines_++ == 0) {
        first_skipped_ = fmt::format("line {}, {}", lines_.line(), QuoteCell(reading.time));
      }
      return false;
    }
    if (!time.empty()) clock_.SetTime(time);
    if (line.kind == kHeader) clock_.SeeHeader();
    if (line.kind != kRow || reading.row.known.size() == 0) return false;
    if (reading.node.empty()) reading.node = options_.node;
    if (reading.name.empty()) reading.name = options_.name.empty() ? reading.id : options_.name;
    if (reading.name.empty()) {
      // A streaming `docker stats` lists a container with zeros before it has its name.
      if (reading.is_stopped()) return false;
      throw BadCell("the row names no container: add {{.Name}} to its --format, or give --name");
    }
    reading.row.unix_ms = clock_.TimeOfRow(reading.node + "\n" + reading.name);
    return true;
  }

  const ImportOptions& options_;
  LineReader lines_;
  DockerLineParser parser_;
  DockerClock clock_;
  int64_t skipped_lines_ = 0;
  std::string first_skipped_;
};

// A log without times was last written at its last snapshot. Nothing for one with times.
std::optional<int64_t> StartOfTimelessLog(const InputFile& file, const ImportOptions& options) {
  std::vector<std::string> unused_notes;
  DockerLogPass pass(file, options, 0, unused_notes);
  while (pass.Next() && !pass.clock().has_written_time()) {
  }
  if (pass.clock().has_written_time()) return std::nullopt;
  return file.modified_ms - pass.clock().now_ms().value_or(0);
}

}  // namespace

void ReadDockerStatsLog(const InputFile& file, const ImportOptions& options,
                        const ImportProgress& progress, std::vector<std::string>& notes,
                        const std::function<void(DockerReading&)>& visit) {
  const std::optional<int64_t> start_ms =
      options.interval_ms ? StartOfTimelessLog(file, options) : std::nullopt;
  DockerLogPass pass(file, options, start_ms, notes);
  int64_t rows = 0;
  while (std::optional<DockerReading> reading = pass.Next()) {
    if (rows++ % 4096 == 0) progress("reading", pass.lines().share_read());
    visit(*reading);
  }
  if (notes.size() >= 10) return;
  if (const std::string note = pass.SkippedLinesNote(); !note.empty()) {
    notes.push_back(fmt::format("{}: {}", file.name, note));
  }
  if (start_ms && rows > 0) {
    notes.push_back(fmt::format("{} has no times, so it was taken to end when last written, at {}",
                                file.name, FormatUtc(file.modified_ms)));
  }
}

}  // namespace headroom
