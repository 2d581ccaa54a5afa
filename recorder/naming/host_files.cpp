#include "recorder/naming/host_files.h"

#include "schema/model/text.h"

namespace headroom {
namespace {

// From a uid to "name:home".
HostFiles::Index IndexAccounts(const Descriptor& file) {
  HostFiles::Index accounts;
  const std::string text = ReadRegularFile(file).value_or("");
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view line = TakeUntil(rest, '\n');
    std::array<std::string, 6> fields;
    for (std::string& field : fields) field = TakeUntil(line, ':');
    if (!fields[0].empty()) accounts.emplace(fields[2], fields[0] + ':' + fields[5]);
  }
  return accounts;
}

}  // namespace

std::string HostFiles::Find(const MetadataPath& path, const Indexer& indexer,
                            std::string_view key) {
  auto& [detector, index] = indexed_[path.trusted + '/' + path.untrusted];
  const Descriptor file = OpenMetadata(root_, path);
  if (detector.HasChanged(file)) index = indexer(file);
  const auto found = index.find(key);
  return found == index.end() ? "" : found->second;
}

const HostFiles::Index& HostFiles::IndexOfLog(const MetadataPath& path,
                                              const LineIndexer& indexer) {
  IndexedLog& log = logs_[path.trusted + '/' + path.untrusted];
  // Starting again from the log's end keeps the index from growing for ever.
  if (log.read_bytes > 2 * IndexedLog::kBacklogBytes) log = IndexedLog();
  const std::string lines = log.file.ReadNewLines(OpenMetadata(root_, path));
  log.read_bytes += std::ssize(lines);
  for (std::string_view rest = lines; !rest.empty();) indexer(TakeUntil(rest, '\n'), log.index);
  return log.index;
}

std::string HostFiles::UserName(int64_t uid) {
  const std::string account = Find({"etc/passwd"}, IndexAccounts, std::to_string(uid));
  return account.empty() ? std::to_string(uid) : account.substr(0, account.find(':'));
}

std::optional<MetadataPath> HostFiles::InHome(int64_t uid, std::string_view relative) {
  const std::string account = Find({"etc/passwd"}, IndexAccounts, std::to_string(uid));
  const size_t home = account.find(":/");
  if (home == std::string::npos) return std::nullopt;
  return MetadataPath{account.substr(home + 1), std::string(relative)};
}

}  // namespace headroom
