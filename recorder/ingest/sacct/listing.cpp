#include "recorder/ingest/sacct/listing.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "recorder/ingest/sacct/fields.h"
#include "recorder/ingest/table/cell_text.h"
#include "recorder/ingest/table/cell_time.h"
#include "recorder/ingest/table/reader.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

bool IsSacctHeader(std::span<const std::string> cells) {
  return cells.size() > 1 && std::ranges::any_of(cells, [](const std::string& cell) {
           const std::string key = HeaderKey(cell);
           return key == "jobid" || key == "jobidraw" || key == "state" || key == "maxrss";
         });
}

// Puts each job together with its steps, which sacct lists right below it.
class SacctGatherer {
 public:
  SacctGatherer(const InputFile& file, std::span<const std::string> header,
                const ImportOptions& options, std::vector<std::string>& notes,
                const std::function<void(const SacctJob&)>& visit)
      : fields_(header, options), visit_(visit) {
    if (const std::vector<std::string> missing = fields_.Missing(); !missing.empty()) {
      throw Error(fmt::format("{} lacks {}: save the output of {}", file.name, Join(missing, ", "),
                              kSacctCommand));
    }
    if (const std::vector<std::string> wanted = fields_.Wanted(); !wanted.empty()) {
      NoteOnce(notes, fmt::format("the listing lacks {}: add {} to sacct's --format",
                                  Join(wanted, ", "), wanted.size() == 1 ? "it" : "them"));
    }
  }

  [[nodiscard]] const SlurmTable& table() const { return fields_.table(); }

  // Throws BadCell.
  void Add(std::span<const std::string_view> cells) {
    if (cells.size() != table().size()) {
      throw BadCell(fmt::format("{} cells, but the header has {}: complete the row or remove it",
                                cells.size(), table().size()));
    }
    SacctRow row = fields_.Read(cells);
    if (row.step.empty()) {
      Flush();
      job_.row = std::move(row);
    } else if (row.job == job_.row.job) {
      job_.steps.push_back(std::move(row));
    } else {
      throw BadCell(fmt::format(
          "the step {}.{} is not below its job's own row: keep all of sacct's rows, in its order",
          row.job, row.step));
    }
  }
  void Flush() {
    if (!job_.row.job.empty()) visit_(std::exchange(job_, {}));
  }

 private:
  SacctFields fields_;
  const std::function<void(const SacctJob&)>& visit_;
  SacctJob job_;
};

// Empty if none of the first lines is a header with | between its names.
std::vector<std::string> FindSacctHeader(LineReader& lines) {
  while (lines.line() < kMostTitleLines) {
    const std::optional<std::string_view> line = lines.Next();
    if (!line) break;
    if (std::ranges::count(*line, '|') >= std::ssize(*line) / 2) continue;
    std::vector<std::string> header = SplitSlurmHeader(Trim(*line));
    if (IsSacctHeader(header)) return header;
  }
  return {};
}

// sacct quotes nothing, so a CSV parser would trip over a job's name.
void ReadSacctLines(LineReader& lines, std::span<const std::string> header,
                    const ImportProgress& progress, SacctGatherer& gatherer) {
  try {
    while (const std::optional<std::string_view> line = lines.Next()) {
      if (lines.line() % 4096 == 0) progress("reading", lines.share_read());
      if (line->find_first_not_of("| \t\r\n") == std::string_view::npos) continue;
      const std::vector<std::string_view> cells = gatherer.table().CellsOf(Trim(*line));
      if (!std::ranges::equal(cells, header)) gatherer.Add(cells);
    }
    gatherer.Flush();
  } catch (const BadCell& fault) {
    lines.Reject(fault.what());
  }
}

// With --delimiter, or saved by a spreadsheet.
void ReadSacctCsv(TableReader& reader, const ImportProgress& progress, SacctGatherer& gatherer) {
  try {
    for (int64_t rows = 0; reader.Next(); ++rows) {
      if (rows % 4096 == 0) progress("reading", reader.share_read());
      gatherer.Add(reader.cells());
    }
    gatherer.Flush();
  } catch (const BadCell& fault) {
    reader.Reject(fault.what());
  }
}

}  // namespace

void ReadSacctListing(const InputFile& file, const ImportOptions& options,
                      const ImportProgress& progress, std::vector<std::string>& notes,
                      const std::function<void(const SacctJob&)>& visit) {
  LineReader lines(file);
  if (const std::vector<std::string> header = FindSacctHeader(lines); !header.empty()) {
    SacctGatherer gatherer(file, header, options, notes, visit);
    ReadSacctLines(lines, header, progress, gatherer);
    return;
  }
  TableReader reader(file, [](std::span<const std::string> cells) {
    return TableReader::HeaderMatch{IsSacctHeader(cells)};
  });
  if (!IsSacctHeader(reader.header())) {
    throw Error(fmt::format(
        "{} has no header such as JobID|State, which needs --parsable2 and no --noheader: save "
        "the output of {}",
        file.name, kSacctCommand));
  }
  SacctGatherer gatherer(file, reader.header(), options, notes, visit);
  ReadSacctCsv(reader, progress, gatherer);
}

}  // namespace headroom
