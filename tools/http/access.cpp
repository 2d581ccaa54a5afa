#include "tools/http/access.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "recorder/os/log.h"
#include "recorder/os/token_file.h"
#include "schema/model/error.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

struct HostAndPort {
  std::string host;
  std::string_view port;
};

HostAndPort SplitPort(std::string_view text) {
  if (const size_t end = text.find(']'); text.starts_with('[') && end != std::string_view::npos) {
    const std::string_view rest = text.substr(end + 1);
    return {std::string(text.substr(1, end - 1)), rest.starts_with(':') ? rest.substr(1) : rest};
  }
  if (std::ranges::count(text, ':') > 1) return {std::string(text)};
  const std::string host = ToLower(TakeUntil(text, ':'));
  return {host, text};
}

bool IsIpAddress(const std::string& text) {
  in6_addr parsed{};
  return inet_pton(AF_INET, text.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, text.c_str(), &parsed) == 1;
}

// It takes as long wherever the first difference is.
bool IsSameToken(std::string_view given, std::string_view wanted) {
  size_t differences = given.size() ^ wanted.size();
  for (size_t index = 0; index < given.size(); ++index) {
    differences |= static_cast<uint8_t>(given[index] ^ wanted[index % wanted.size()]);
  }
  return differences == 0;
}

}  // namespace

std::optional<ListenAddress> ListenAddress::Parse(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const bool only_port = text.find_first_not_of("0123456789") == std::string_view::npos;
  const auto [host, port] = only_port ? HostAndPort{"", text} : SplitPort(text);
  ListenAddress address;
  if (!host.empty() && host != "localhost") address.ip = host;
  if (!IsIpAddress(address.ip)) return std::nullopt;
  if (port.empty()) return address;
  const auto [end, failure] = std::from_chars(port.begin(), port.end(), address.port);
  return failure == std::errc() && end == port.end() ? std::optional(address) : std::nullopt;
}

bool ListenAddress::is_loopback() const {
  in6_addr parsed{};
  return ip.starts_with("127.") ||
         (inet_pton(AF_INET6, ip.c_str(), &parsed) == 1 && IN6_IS_ADDR_LOOPBACK(&parsed));
}

std::string ListenAddress::url() const {
  return ip.find(':') == std::string::npos ? fmt::format("http://{}:{}", ip, port)
                                           : fmt::format("http://[{}]:{}", ip, port);
}

std::optional<Response> RefuseAccess(const Request& request,
                                     const std::filesystem::path& token_file) {
  if (token_file.empty()) {
    // Any web page can have a browser ask loopback, under a name of its own that it points there.
    const std::string host = SplitPort(request.host).host;
    if (host.empty() || host == "localhost" || IsIpAddress(host)) return std::nullopt;
    return Refusal(403, "without --token-file, the Host must be localhost or an IP address");
  }
  try {
    if (IsSameToken(request.token, ReadToken(token_file))) return std::nullopt;
  } catch (const Error& failure) {
    LogOnce(failure.what());
    return Refusal(503, "the server cannot read its token file");
  }
  Response refusal = Refusal(401, "send the token as `Authorization: Bearer`, or as the password");
  // Otherwise an open page would bring the password prompt up again at each refresh.
  if (request.is_from_page && !request.token.empty()) return refusal;
  // A browser asks for a password, and knows nothing of bearer tokens.
  refusal.headers = {{"WWW-Authenticate", "Bearer realm=\"headroom\""},
                     {"WWW-Authenticate", "Basic realm=\"headroom: the password is the token\""}};
  return refusal;
}

}  // namespace headroom
