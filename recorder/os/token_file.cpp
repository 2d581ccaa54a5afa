#include "recorder/os/token_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/os/text_file.h"
#include "schema/model/error.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"

namespace headroom {

std::string ReadToken(const std::filesystem::path& file) {
  try {
    // It is read again for each request, which a pipe would not bear.
    std::error_code failure;
    if (!std::filesystem::is_regular_file(file, failure)) {
      throw Error(failure ? failure.message() : "it is not a regular file");
    }
    std::string token(Trim(ReadTextFile(file, 4 * kKiB)));
    if (token.empty()) throw Error("it is empty; `openssl rand -hex 32` makes a token");
    if (!std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
      throw Error("it must hold one word of plain ASCII, and nothing else");
    }
    return token;
  } catch (const Error& cause) {
    throw Error(fmt::format("cannot use the token file {}: {}", file.string(), cause.what()));
  }
}

}  // namespace headroom
