#include "recorder/ingest/input_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "recorder/ingest/options.h"
#include "recorder/ingest/scratch_file.h"
#include "recorder/os/log.h"
#include "schema/model/error.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr size_t kInputBlockBytes = 64 * kKiB;

[[noreturn]] void RejectUnreadable(const std::string& name) {
  throw Error(
      fmt::format("cannot read {}: {}; check its name and permissions", name, LastSystemError()));
}

void RequireModestSize(const InputFile& file) {
  if (file.size_bytes <= kLargestInputBytes) return;
  throw Error(fmt::format("{} is larger than the limit of {}: split it, and import the parts",
                          file.name, FormatBytes(kLargestInputBytes)));
}

// Databases, archives, workbooks and UTF-16 all have a NUL among their first bytes.
void RequireText(const std::string& name, std::string_view start) {
  if (start.find('\0') == std::string_view::npos) return;
  throw Error(name +
              " is not UTF-8 text: if it is compressed, unpack it; if it is a workbook or "
              "UTF-16, save it as CSV in UTF-8; if it is a database, give --from headroom");
}

// An endless stream without lines must not fill the disk before its first line is looked at.
void CopyToScratch(const Descriptor& pipe, InputFile& file) {
  std::string block(kInputBlockBytes, 0);
  int64_t unbroken_bytes = 0;
  bool is_json = false;  // A server's reply is one line.
  while (is_json || unbroken_bytes <= kLongestLineBytes) {
    const ssize_t got = read(pipe.get(), block.data(), block.size());
    if (got < 0) RejectUnreadable(file.name);
    if (got == 0) return;
    const std::string_view bytes(block.data(), got);
    if (file.size_bytes == 0) {
      RequireText(file.name, bytes);
      is_json = bytes.substr(0, 8).find('{') != std::string_view::npos;
    }
    unbroken_bytes =
        bytes.find_first_of("\r\n") == std::string_view::npos ? unbroken_bytes + got : 0;
    file.size_bytes += got;
    RequireModestSize(file);
    AppendToScratch(file.descriptor, bytes);
  }
}

}  // namespace

InputFile OpenInput(const std::string& path, const std::filesystem::path& scratch_folder) {
  InputFile file{.name = path == "-" ? "standard input" : path};
  Descriptor source(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!source || fstat(source.get(), &status) != 0) RejectUnreadable(file.name);
  if (S_ISREG(status.st_mode)) {
    file.descriptor = std::move(source);
    file.size_bytes = status.st_size;
    RequireModestSize(file);
  } else {
    file.descriptor = OpenScratchFile(scratch_folder);
    CopyToScratch(source, file);
  }
  if (fstat(file.descriptor.get(), &status) != 0) RejectUnreadable(file.name);
  file.modified_ms = status.st_mtime * kSecondMs;
  std::array<char, 512> bytes{};
  const std::string_view start(bytes.data(), ReadAt(file.descriptor, 0, bytes));
  RequireText(file.name, start);
  if (start.starts_with("\xef\xbb\xbf")) file.first_byte = 3;
  return file;
}

std::vector<std::string> ExpandFolders(std::span<const std::string> paths,
                                       std::span<const std::string> endings) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::error_code failure;
    if (!std::filesystem::is_directory(path, failure)) {
      files.push_back(path);
      continue;
    }
    std::vector<std::string> found;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path, failure)) {
      const bool hidden = entry.path().filename().string().starts_with('.');
      const std::string ending = ToLower(entry.path().extension().string());
      if (!hidden && entry.is_regular_file() && std::ranges::count(endings, ending) > 0) {
        found.push_back(entry.path());
      }
    }
    if (found.empty()) {
      throw Error(fmt::format(
          "{}: {}; name the files to import, or give their format with --from", path,
          failure ? failure.message() : "no file in this folder ends in " + Join(endings, " or ")));
    }
    std::ranges::sort(found);
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

std::optional<std::string_view> LineReader::Next() {
  size_t end = buffer_.find(line_end_, next_);
  while (end == std::string::npos && std::ssize(buffer_) - next_ <= kLongestLineBytes) {
    buffer_.erase(0, std::exchange(next_, 0));
    const size_t kept = buffer_.size();
    buffer_.resize(kept + kInputBlockBytes);
    const size_t got = ReadAt(file_.descriptor, offset_, std::span(buffer_).subspan(kept));
    buffer_.resize(kept + got);
    offset_ += static_cast<int64_t>(got);
    if (got == 0) break;
    // As a spreadsheet's "Macintosh CSV" has them.
    if (line_ == 0 && buffer_.find('\n') == std::string::npos &&
        buffer_.find('\r') < buffer_.size() - 1) {
      line_end_ = '\r';
    }
    end = buffer_.find(line_end_, kept);
  }
  const size_t length = end == std::string::npos ? buffer_.size() - next_ : end + 1 - next_;
  if (length == 0) return std::nullopt;
  ++line_;
  if (length > kLongestLineBytes) {
    Reject(fmt::format("longer than the limit of {}; check the file and --from",
                       FormatBytes(kLongestLineBytes)));
  }
  return std::string_view(buffer_).substr(std::exchange(next_, next_ + length), length);
}

void LineReader::Reject(std::string_view fault) const {
  throw Error(fmt::format("{} line {}: {}", file_.name, line_, fault));
}

double LineReader::share_read() const {
  return static_cast<double>(offset_) / static_cast<double>(std::max<int64_t>(1, file_.size_bytes));
}

}  // namespace headroom
