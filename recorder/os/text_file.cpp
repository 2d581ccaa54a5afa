#include "recorder/os/text_file.h"

#include <fstream>

#include "recorder/os/log.h"
#include "schema/model/error.h"
#include "schema/model/quantity.h"

namespace headroom {

std::string ReadTextFile(const std::filesystem::path& file, int64_t largest_bytes) {
  std::string text(largest_bytes + 1, '\0');
  std::ifstream input(file, std::ios::binary);
  text.resize(input.read(text.data(), std::ssize(text)).gcount());
  if (std::ssize(text) > largest_bytes) {
    throw Error("it is over " + FormatBytes(static_cast<double>(largest_bytes)));
  }
  if (!input.eof()) throw Error(LastSystemError());
  if (text.find('\0') != std::string::npos) throw Error("it is UTF-16 or binary; save it as UTF-8");
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

}  // namespace headroom
