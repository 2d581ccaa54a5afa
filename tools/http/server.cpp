#include "tools/http/server.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/span_body.hpp>
#include <boost/beast/http/write.hpp>
#include <list>
#include <set>
#include <thread>

#include "schema/model/error.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;
using Failure = boost::system::error_code;
using SteadyClock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr uint32_t kLargestHeaderBytes = 8 * kKiB;
constexpr size_t kMostConnections = 128;
constexpr size_t kMostUnsentBytes = 256 * kMiB;
constexpr int kQueryThreads = 2;
constexpr auto kTransferPatience = 30s;  // For a request to arrive, and for an answer to leave.
constexpr auto kQueryPatience = 10s;     // From its arrival, so waiting for a thread counts.
constexpr auto kFarewellPatience = 2s;

std::string TokenIn(std::string_view authorization) {
  const std::string scheme = ToLower(TakeUntil(authorization, ' '));
  const std::string_view given = Trim(authorization);
  if (scheme != "basic") return scheme == "bearer" ? std::string(given) : "";
  namespace base64 = boost::archive::iterators;
  using Decoder =
      base64::transform_width<base64::binary_from_base64<std::string_view::iterator>, 8, 6>;
  const std::string_view digits = given.substr(0, given.find('='));
  try {
    std::string pair(digits.size() * 3 / 4, '\0');
    std::copy_n(Decoder(digits.begin()), pair.size(), pair.begin());
    return pair.substr(pair.find(':') + 1);
  } catch (const base64::dataflow_exception&) {
    return "";
  }
}

}  // namespace

// One client. Its fields belong to the network's thread.
// NOLINTNEXTLINE(misc-use-internal-linkage): GCC refuses that for the type of a member of Engine.
struct Link {
  using Parser = http::request_parser<http::empty_body>;
  enum class Phase : uint8_t { kReading, kAnswering, kWriting };

  explicit Link(Tcp::socket accepted) : socket(std::move(accepted)) {}

  void Enter(Phase next, SteadyClock::duration patience) {
    phase = next;
    deadline = SteadyClock::now() + patience;
  }

  Tcp::socket socket;
  Phase phase = Phase::kReading;
  SteadyClock::time_point deadline;
  boost::beast::flat_buffer input{2 * size_t{kLargestHeaderBytes}};
  std::unique_ptr<Parser> parser;  // A new one for each request.
  std::shared_ptr<const std::string> body;
  http::response<http::span_body<const char>> output;
};
using LinkPointer = std::shared_ptr<Link>;

class HttpServer::Engine {
 public:
  Engine(const ListenAddress& address, Service service)
      : service_(std::move(service)),
        acceptor_(network_, {asio::ip::make_address(address.ip), address.port}),
        address_{address.ip, acceptor_.local_endpoint().port()} {}
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  ~Engine() {
    stopping_ = true;
    for (asio::io_context* context : {&network_, &urgent_, &queries_}) context->stop();
    threads_.clear();
  }

  void Start() {
    Accept();
    Patrol();
    std::vector<asio::io_context*> contexts{&network_, &urgent_};
    contexts.insert(contexts.end(), kQueryThreads, &queries_);
    for (asio::io_context* context : contexts) {
      threads_.emplace_back([context] {
        const auto busy = asio::make_work_guard(*context);
        context->run();
      });
    }
  }

  [[nodiscard]] const ListenAddress& address() const { return address_; }

 private:
  void Accept() {
    accepting_ = true;
    acceptor_.async_accept([this](const Failure& failure, Tcp::socket socket) {
      accepting_ = false;
      if (failure) return;  // As when descriptors run out. The patrol tries again.
      // A client that says nothing must not keep out one that would.
      if (links_.size() >= kMostConnections) DropLongestIn(Link::Phase::kReading);
      if (links_.size() >= kMostConnections) DropLongestIn(Link::Phase::kWriting);
      if (links_.size() < kMostConnections) {
        Failure ignored;
        std::ignore = socket.set_option(Tcp::no_delay(true), ignored);
        Read(links_.emplace_back(std::make_shared<Link>(std::move(socket))));
      }
      Accept();
    });
  }

  void Patrol() {
    for (const LinkPointer& link : std::list(links_)) {
      if (link->phase != Link::Phase::kAnswering && SteadyClock::now() > link->deadline) Drop(link);
    }
    if (!accepting_) Accept();
    if (!tending_.exchange(true)) {
      asio::post(urgent_, [this] {
        service_.tend([this] { return stopping_.load(); });
        tending_ = false;
      });
    }
    patrol_.expires_after(1s);
    patrol_.async_wait([this](const Failure& /*cancelled*/) { Patrol(); });
  }

  void Drop(const LinkPointer& link) {
    Failure ignored;
    std::ignore = link->socket.close(ignored);
    links_.remove(link);
  }

  void DropLongestIn(Link::Phase phase) {
    LinkPointer longest;
    for (const LinkPointer& link : links_) {
      if (link->phase == phase && (!longest || link->deadline < longest->deadline)) longest = link;
    }
    if (longest) Drop(longest);
  }

  void Read(const LinkPointer& link) {
    link->Enter(Link::Phase::kReading, kTransferPatience);
    link->body.reset();
    auto& parser = *(link->parser = std::make_unique<Link::Parser>());
    parser.header_limit(kLargestHeaderBytes);
    http::async_read_header(
        link->socket, link->input, parser, [this, link](const Failure& failure, size_t /*bytes*/) {
          if (!failure) {
            Dispatch(link);
          } else if (failure == http::error::header_limit) {
            Write(link, Refusal(431, "the request's headers are over 8Ki"), false);
          } else if (failure.category() == make_error_code(http::error::bad_method).category() &&
                     failure != http::error::end_of_stream) {
            Write(link, Refusal(400, "this is not a plain HTTP/1 request"), false);
          } else {
            Drop(link);
          }
        });
  }

  void Dispatch(const LinkPointer& link) {
    const auto& head = link->parser->get();
    // A body is never read, so nothing can follow one.
    const bool keep_alive = head.keep_alive() && link->parser->is_done();
    if (head.method() != http::verb::get && head.method() != http::verb::head) {
      Response refusal = Refusal(405, "this server only reads: use GET");
      refusal.headers = {{"Allow", "GET, HEAD"}};
      Write(link, refusal, keep_alive);
      return;
    }
    Request request;
    try {
      request = ParseTarget(head.target());
    } catch (const UsageError& failure) {
      Write(link, Refusal(400, failure.what()), keep_alive);
      return;
    }
    request.host = head[http::field::host];
    request.token = TokenIn(head[http::field::authorization]);
    request.is_from_page = head["X-Requested-With"] == "headroom";
    if (const std::optional<Response> response = service_.screen(request)) {
      Write(link, *response, keep_alive);
      return;
    }
    link->Enter(Link::Phase::kAnswering, kQueryPatience);
    request.is_overdue = [this, deadline = link->deadline] {
      return stopping_ || SteadyClock::now() > deadline;
    };
    asio::post(service_.is_urgent(request) ? urgent_ : queries_, [this, link, request, keep_alive] {
      asio::post(network_, [this, link, response = service_.answer(request), keep_alive] {
        Write(link, response, keep_alive);
      });
    });
  }

  [[nodiscard]] size_t UnsentBytes() const {
    std::set<const std::string*> counted{nullptr};
    size_t bytes = 0;
    for (const LinkPointer& link : links_) {
      if (counted.insert(link->body.get()).second) bytes += link->body->size();
    }
    return bytes;
  }

  void Write(const LinkPointer& link, Response response, bool keep_alive) {
    const bool parsed = link->parser->is_header_done();
    if (parsed) {
      const auto& head = link->parser->get();
      response = ForItsReader(std::move(response), head.target(), head[http::field::accept]);
    }
    while (UnsentBytes() > kMostUnsentBytes) DropLongestIn(Link::Phase::kWriting);
    link->Enter(Link::Phase::kWriting, kTransferPatience);
    link->body = response.body;
    auto& output = link->output = {};
    output.result(response.status);
    output.set(http::field::content_type, response.content_type);
    output.set(http::field::cache_control, "no-store");
    output.set("X-Content-Type-Options", "nosniff");
    output.set(http::field::x_frame_options, "DENY");
    for (const auto& [name, value] : response.headers) output.insert(name, value);
    output.content_length(link->body->size());
    if (parsed) output.version(link->parser->get().version());
    output.keep_alive(keep_alive);
    if (!parsed || link->parser->get().method() != http::verb::head) {
      output.body() = {link->body->data(), link->body->size()};
    }
    http::async_write(link->socket, output,
                      [this, link, keep_alive](const Failure& failure, size_t /*bytes*/) {
                        if (failure) {
                          Drop(link);
                        } else if (keep_alive) {
                          Read(link);
                        } else {
                          SayFarewell(link);
                        }
                      });
  }

  // Closing with input unread would reset the connection, and the client could lose the answer.
  void SayFarewell(const LinkPointer& link) {
    link->Enter(Link::Phase::kReading, kFarewellPatience);
    link->body.reset();
    Failure ignored;
    std::ignore = link->socket.shutdown(Tcp::socket::shutdown_send, ignored);
    Discard(link);
  }

  void Discard(const LinkPointer& link) {
    link->input.clear();
    link->socket.async_read_some(link->input.prepare(kLargestHeaderBytes),
                                 [this, link](const Failure& failure, size_t /*bytes*/) {
                                   failure ? Drop(link) : Discard(link);
                                 });
  }

  Service service_;
  // The other two come later and so go first, since their jobs hold sockets of this one.
  asio::io_context network_{1};
  asio::io_context urgent_;
  asio::io_context queries_;
  Tcp::acceptor acceptor_;
  ListenAddress address_;
  asio::steady_timer patrol_{network_};
  std::list<LinkPointer> links_;
  bool accepting_ = false;
  std::atomic<bool> tending_ = false;
  std::atomic<bool> stopping_ = false;
  std::vector<std::jthread> threads_;
};

HttpServer::HttpServer(const ListenAddress& address, Service service) {
  try {
    engine_ = std::make_unique<Engine>(address, std::move(service));
  } catch (const boost::system::system_error& failure) {
    throw Error(fmt::format("cannot listen on {}: {}; give --listen another address or port",
                            address.url(), failure.code().message()));
  }
}

HttpServer::~HttpServer() = default;

void HttpServer::Start() { engine_->Start(); }

ListenAddress HttpServer::address() const { return engine_->address(); }

}  // namespace headroom
