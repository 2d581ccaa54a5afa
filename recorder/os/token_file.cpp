#include "recorder/os/token_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "recorder/os/log.h"
#include "schema/model/error.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"

namespace headroom {

std::string ReadToken(const std::filesystem::path& file) {
  constexpr size_t kLongestBytes = 4 * kKiB;
  const auto fault = [&](std::string_view cause) {
    return Error(fmt::format("cannot use the token file {}: {}", file.string(), cause));
  };
  // It is read again for each request, which a pipe would not bear.
  std::error_code failure;
  if (!std::filesystem::is_regular_file(file, failure)) {
    throw fault(failure ? failure.message() : "it is not a regular file");
  }
  std::ifstream input(file, std::ios::binary);
  if (!input) throw fault(LastSystemError());
  std::string text(kLongestBytes + 1, '\0');
  text.resize(input.read(text.data(), std::ssize(text)).gcount());
  if (text.size() > kLongestBytes) throw fault("it is over 4Ki");
  if (text.find('\0') != std::string::npos) throw fault("it is UTF-16 or binary; save it as UTF-8");
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  const std::string_view token = Trim(text);
  if (token.empty()) throw fault("it is empty; `openssl rand -hex 32` makes a token");
  if (!std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    throw fault("it must hold one word of plain ASCII, and nothing else");
  }
  return std::string(token);
}

}  // namespace headroom
