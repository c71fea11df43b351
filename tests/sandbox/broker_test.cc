#include <sys/socket.h>

#include <gmock/gmock.h>

#include "base/net/upstream_proxy.h"
#include "sandbox/broker/credential.h"
#include "sandbox/broker/dns.h"

namespace toolgate::sandbox {
namespace {

using namespace std::string_literals;

std::string query_for(char type) {
  return "ID\1\0\0\1\0\0\0\0\0\0\1a\4test\0\0"s + type + "\0\1"s;
}

std::optional<Ipv4> known(const std::string& name) {
  return name == "a.test" ? std::optional(Ipv4{127, 64, 0, 1}) : std::nullopt;
}

TEST(StubResolver, GivesAnAddressOnlyForAKnownNameAndItsType) {
  EXPECT_THAT(answer_dns(query_for(1), known),
              testing::AllOf(testing::StartsWith("ID\x81\x80\0\1\0\1"s),
                             testing::EndsWith("\x7F\x40\0\1"s)));
  EXPECT_THAT(answer_dns(query_for(28), known), testing::StartsWith("ID\x81\x80\0\1\0\0"s));
  EXPECT_THAT(answer_dns(query_for(1), [](const std::string&) { return std::nullopt; }),
              testing::StartsWith("ID\x81\x83"));
}

TEST(StubResolver, IgnoresAQueryThatIsCutShortAndAnAnswer) {
  const std::string query = query_for(1);
  for (std::size_t size = 0; size < query.size(); ++size)
    EXPECT_EQ(answer_dns(query.substr(0, size), known), "") << size;
  EXPECT_EQ(answer_dns(answer_dns(query, known), known), "");
}

// What a client gets of an answer from a credential's host.
std::string masked_answer(std::string_view answer) {
  std::array<int, 2> from{};
  std::array<int, 2> to{};
  socketpair(AF_UNIX, SOCK_STREAM, 0, from.data());
  socketpair(AF_UNIX, SOCK_STREAM, 0, to.data());
  write_all(Fd(from[0]).get(), answer);
  const Fd tool(to[1]);
  {
    Connection server{Fd(from[1])};
    Connection client{Fd(to[0])};
    const auto reader = HttpReader::on(server, HttpReader::Expect::answer);
    const ResolvedCredential credential{
        .host = {"a.test", 443}, .secrets = {"decoy-123"}, .base_url = "http://base"};
    run_to_end(relay_masked(*reader, run_to_end(reader->read_head()).value(), client, credential));
  }
  return read_to_end(tool.get());
}

TEST(Credential, IsMaskedAcrossChunksAndLinksAreLedThroughTheBroker) {
  EXPECT_EQ(masked_answer("HTTP/1.1 302 Found\r\nLocation: "
                          "https://a.test/decoy-123\r\nTransfer-Encoding: chunked\r\n\r\n"
                          "4\r\nadec\r\n8\r\noy-123 d\r\n0\r\n\r\n"),
            "HTTP/1.1 302 Found\r\nLocation: http://base/*********\r\n\r\na********* d");
  EXPECT_EQ(masked_answer("HTTP/1.0 200 OK\r\n\r\nto the end dec"),
            "HTTP/1.0 200 OK\r\n\r\nto the end dec");
  EXPECT_THAT(masked_answer("HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\nx"),
              testing::StartsWith("HTTP/1.1 502"));
}

TEST(UpstreamProxy, FollowsTheVariablesAndTheirExceptions) {
  const Environment environment{{"HTTPS_PROXY", "http://me:p%40ss@proxy.test:3128/"},
                                {"no_proxy", "other.test, .inside.test"}};
  const auto proxy_for = [&](const char* host) {
    return upstream_proxy_for({host, 443}, false, environment).value();
  };
  EXPECT_EQ(proxy_for("a.test").value().endpoint.text(), "proxy.test:3128");
  EXPECT_EQ(proxy_for("notinside.test").value().authorization, "Basic bWU6cEBzcw==");
  for (const char* direct : {"other.test", "a.inside.test", "localhost"})
    EXPECT_FALSE(proxy_for(direct)) << direct;
  EXPECT_FALSE(upstream_proxy_for({"a.test", 80}, true, environment).value());
  EXPECT_FALSE(upstream_proxy_for({"a.test", 443}, false, {{"ALL_PROXY", "socks5://proxy.test"}}));
}

}  // namespace
}  // namespace toolgate::sandbox
