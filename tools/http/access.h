#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "tools/http/message.h"

namespace headroom {

struct ListenAddress {
  std::string ip = "127.0.0.1";
  uint16_t port = 9738;  // 0 takes any that is free.

  // ADDRESS:PORT, or either alone. The address is an IP or localhost. Nothing for other text.
  static std::optional<ListenAddress> Parse(std::string_view text);
  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] std::string url() const;
  bool operator==(const ListenAddress&) const = default;
};

// Nothing if the request may be answered. The token file is read each time, so it can be replaced.
std::optional<Response> RefuseAccess(const Request& request,
                                     const std::filesystem::path& token_file);

}  // namespace headroom
