// What a sandbox can send to the broker, and what a host can answer. Nothing is ever dialled: the
// connections are in memory, and each host is refused.
#include <sys/socket.h>

#include "base/net/tls.h"
#include "sandbox/broker/dns.h"
#include "sandbox/broker/relay.h"
#include "tests/fuzz/target.h"

namespace toolgate {
namespace {

class RefusingAdmission final : public sandbox::Admission {
 public:
  virtual ~RefusingAdmission() = default;

  Task<Result<sandbox::RoutePtr>> admit(Endpoint host) override {
    require(parse_endpoint(host.text()) == host || host.port == 0,
            "a judged host has one spelling");
    co_return fail("refused");
  }
  Task<Result<sandbox::RoutePtr>> admit_gh(Endpoint host) override { return admit(host); }
  bool is_denied(const Endpoint& /*host*/) override { return true; }
  Task<std::vector<std::string>> resolve(std::string /*name*/) override { co_return {}; }
  void report(const std::string& /*failure*/) override {}
};

// A socket whose other end has sent these bytes and no more.
struct SentBytes {
  explicit SentBytes(std::string_view bytes) {
    std::array<int, 2> ends{};
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0, "there are sockets");
    far = Fd(ends[0]);
    near = Fd(ends[1]);
    require(write_all(far.get(), bytes.substr(0, 16'384)), "the input fits a socket");
    shutdown(far.get(), SHUT_WR);
  }

  Fd far;
  Fd near;
};

// Hands out its bytes in small pieces, and keeps what is written to it.
class MemoryConnection final : public Connection {
 public:
  MemoryConnection(std::string_view bytes, std::size_t piece)
      : Connection(SentBytes("").near), rest_(bytes), piece_(piece) {}

  Task<bool> write(std::string_view bytes) override {
    written += bytes;
    co_return true;
  }

  std::string written;

 protected:
  Task<std::string_view> receive() override {
    const std::string_view bytes = rest_.substr(0, piece_);
    rest_.remove_prefix(bytes.size());
    co_return bytes;
  }

 private:
  std::string_view rest_;
  std::size_t piece_;
};

void try_dns(std::string_view query) {
  const std::string answer = sandbox::answer_dns(query, [](const std::string& name) {
    return name.size() % 2 == 0 ? std::optional(sandbox::Ipv4{127, 1, 2, 3}) : std::nullopt;
  });
  require(answer.empty() || answer.starts_with(query.substr(0, 2)), "an answer has its query's id");
  require(answer.size() <= query.size() + 16, "an answer adds at most one address");
}

Task<> try_masking(std::string_view bytes, std::size_t piece) {
  const sandbox::ResolvedCredential credential{
      .host = {"api.example", 443}, .secrets = {"decoy"}, .base_url = "http://localhost:1"};
  MemoryConnection server(bytes, piece);
  MemoryConnection client("", 1);
  const auto answer = HttpReader::on(server, HttpReader::Expect::answer);
  auto head = co_await answer->read_head();
  if (head) co_await sandbox::relay_masked(*answer, std::move(*head), client, credential);
  require(!client.written.contains("decoy"), "the secret does not reach the sandbox");
}

void try_broker(std::string_view input) {
  const std::size_t door = take_choice(input, 4);
  const std::size_t piece = 1 + take_choice(input, 128);
  if (door == 0) {
    try_dns(input);
  } else if (door == 1) {
    RefusingAdmission admission;
    SentBytes sent(input);
    run_to_end(sandbox::relay_for_proxy_client(Connection(std::move(sent.near)), admission));
  } else if (door == 2) {
    MemoryConnection client(input, piece);
    std::ignore = run_to_end(peek_tls_name(client));
  } else {
    run_to_end(try_masking(input, piece));
  }
}

}  // namespace

FuzzTarget broker_target() {
  using namespace std::string_literals;
  const std::string name_extension = "\0\0\0\16\0\14\0\0\11a.example"s;
  return {"broker",
          try_broker,
          {"\0\0\1\2\1\0\0\1\0\0\0\0\0\0\2ab\7example\0\0\1\0\1"s,
           "\1\0CONNECT a.example:443 HTTP/1.1\r\nHost: a.example\r\n\r\n"s,
           "\1\0POST http://[::1]:8/a?b HTTP/1.1\r\nContent-Length: 2\r\n\r\nab"s,
           "\1\0\5\1\0\5\1\0\3\11a.example\1\273"s,
           "\2\7\26\3\1\0\101\1\0\0\75\3\3"s + std::string(32, 'r') + "\0\0\2\23\1\1\0\0\22"s +
               name_extension,
           "\3\0HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"s,
           "\3\2HTTP/1.1 302 Found\r\nLocation: https://api.example/decoy\r\n"
           "Transfer-Encoding: chunked\r\n\r\n3\r\ndec\r\n2\r\noy\r\n0\r\n\r\n"s}};
}

}  // namespace toolgate
