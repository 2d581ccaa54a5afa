#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "recorder/ingest/sacct/listing.h"

namespace headroom {

inline constexpr std::string_view kSacctCommand =
    "sacct --allusers --duplicates --parsable2 --starttime now-30days --format JobID,JobIDRaw,"
    "JobName,User,Account,Partition,State,ExitCode,Start,End,Elapsed,NodeList,NTasks,AllocTRES,"
    "TotalCPU,MaxRSS,TRESUsageInTot";

// The fields of one listing, and how their cells are read.
class SacctFields {
 public:
  SacctFields(std::span<const std::string> header, const ImportOptions& options);

  [[nodiscard]] const SlurmTable& table() const { return table_; }
  // The fields without which no job can be imported.
  [[nodiscard]] std::vector<std::string> Missing() const;
  // The others that it lacks, each with what is then unknown.
  [[nodiscard]] std::vector<std::string> Wanted() const;

  // Takes one cell for each field. Throws BadCell, which names the field.
  [[nodiscard]] SacctRow Read(std::span<const std::string_view> cells) const;

 private:
  using Cells = std::span<const std::string_view>;
  using Names = std::initializer_list<std::string_view>;

  [[nodiscard]] bool Has(Names names) const;
  // Parses the first of these fields that has a value. `parse` gives nothing for a bad one.
  template <typename Parse>
  auto Value(Cells cells, Names names, const Parse& parse) const -> decltype(parse(""));
  [[nodiscard]] std::optional<Window> Life(Cells cells) const;
  void ReadAllocation(Cells cells, SacctRow& row) const;

  SlurmTable table_;
  std::map<std::string, size_t, std::less<>> index_of_;  // By the name in lower case.
  std::vector<std::string> header_;
  const ImportOptions& options_;
};

}  // namespace headroom
