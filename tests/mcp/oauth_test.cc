#include <random>

#include <gmock/gmock.h>

#include "mcp/oauth/access_tokens.h"
#include "mcp/oauth/issuer_requests.h"

namespace toolgate::mcp {
namespace {

using testing::ElementsAre;

BearerChallenge challenge_in(const std::string& value) {
  return bearer_challenge({.fields = {{"WWW-Authenticate", "Basic"}, {"www-authenticate", value}}});
}

TEST(OAuthChallenge, TakesOnlyTheBearerSchemesParameters) {
  const BearerChallenge challenge = challenge_in(
      R"(Negotiate abc==, Basic realm="x, Bearer scope=\"no\"", bearer Error=invalid_token ,)"
      R"( scope = "a  b a", resource_metadata="https://x.test/\m?a=b,c", DPoP scope="no")");
  EXPECT_EQ(challenge.error, "invalid_token");
  EXPECT_EQ(challenge.scope, "a b");
  EXPECT_EQ(challenge.resource_metadata, "https://x.test/m?a=b,c");
  EXPECT_EQ(challenge_in(R"(Bearer, DPoP scope="no")").scope, "");
  EXPECT_EQ(challenge_in(R"(Bearer scope="open)").scope, "open");
}

TEST(OAuthChallenge, ScopesAreJoinedInOrderAndBounded) {
  EXPECT_EQ(scope_union("b a", "a c \x1b[2J \"d"), "b a c");
  std::string many;
  for (int number = 0; number < 100'000; ++number) many += format("s{} ", number);
  const std::string all = scope_union("old", many);
  EXPECT_TRUE(all.starts_with("old s0 s1 "));
  EXPECT_LE(all.size(), max_scope_bytes);
}

TEST(OAuthForms, AnyValueComesBack) {
  std::seed_seq seed{6};
  std::mt19937 random(seed);
  for (int round = 0; round < 500; ++round) {
    std::string value(1 + (random() % 12), ' ');
    for (char& letter : value) letter = static_cast<char>(random());
    const OAuthForm form{{"a", value}, {"b", "1&a=+ %41"}};
    EXPECT_EQ(decode_form(encode_form(form)), form);
  }
  EXPECT_EQ(decode_form("a=b+c"), (OAuthForm{{"a", "b c"}}));
  EXPECT_FALSE(decode_form("iss=a&%69ss=b"));
}

TEST(OAuthPkce, MatchesTheExampleOfItsRfc) {
  EXPECT_EQ(pkce_challenge("dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"),
            "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM");
}

TEST(OAuthGuard, AUrlLeadsNoNearerThanTheServerThatNamedIt) {
  using enum Locality;
  const std::pair<std::string, Locality> urls[] = {{"https://login.example.test/a", is_public},
                                                   {"https://10.1.2.3/", local},
                                                   {"https://169.254.7.7/", local},
                                                   {"https://[fd00::1]/", local},
                                                   {"https://localhost/", loopback},
                                                   {"http://127.0.0.1:8/", loopback},
                                                   {"https://[::1]/", loopback}};
  for (const auto& [url, locality] : urls) {
    for (const Locality from : {is_public, local, loopback})
      EXPECT_EQ(check_named_url({url, from}).has_value(), locality <= from) << url;
  }
  for (const char* url : {"https://0x7f.1/", "https://2130706433/", "https://[::ffff:7f00:1]/"})
    EXPECT_FALSE(check_named_url({url, is_public})) << url;
  for (const char* url : {"http://example.test/", "http://10.1.2.3/", "file:///a", "-x", ""})
    EXPECT_FALSE(check_named_url({url, loopback})) << url;
}

TEST(OAuthGuard, ANameKeepsOnlyItsAddressesInReach) {
  const std::vector<std::string> all{"127.0.0.1", "10.1.2.3", "11.1.2.3", "[::1]"};
  EXPECT_THAT(addresses_in_reach(all, Locality::is_public), ElementsAre("11.1.2.3"));
  EXPECT_THAT(addresses_in_reach(all, Locality::local), ElementsAre("10.1.2.3", "11.1.2.3"));
  EXPECT_EQ(addresses_in_reach(all, Locality::loopback), all);
}

TEST(OAuthGuard, APublicIssuerCannotNameALoopbackEndpoint) {
  const std::string usual = R"({"issuer":"https://a.test","token_endpoint":"https://a.test/t",)"
                            R"("authorization_endpoint":"https://a.test/a",)"
                            R"("code_challenge_methods_supported":["S256"]})";
  EXPECT_TRUE(read_issuer_metadata({.body = usual}, "https://a.test"));
  for (const char* key : {"token_endpoint", "authorization_endpoint"}) {
    const std::string body = Json::trusted(usual).with(key, R"("http://127.0.0.1:8/")");
    EXPECT_FALSE(read_issuer_metadata({.body = body}, "https://a.test"));
    EXPECT_TRUE(read_issuer_metadata({.body = body, .from = Locality::loopback}, "https://a.test"));
  }
}

TEST(OAuthDiscovery, AResourceIsTheServerOrAboveIt) {
  const WebUrl server = WebUrl::parse("https://a.test/team/mcp?k=1").value();
  for (const char* resource : {"https://a.test", "https://A.test:443/team/",
                               "https://a.test/team/mcp", "https://a.test/team/mcp?k=1"})
    EXPECT_TRUE(resource_covers(resource, server)) << resource;
  for (const char* resource :
       {"", "http://a.test", "https://a.test:8", "https://b.test/team/mcp", "https://a.test/te",
        "https://a.test/team/mcp/x", "https://a.test/team/mcp?k=2", "https://a.test#x"})
    EXPECT_FALSE(resource_covers(resource, server)) << resource;
}

TEST(OAuthDiscovery, AnIssuersPathIsInsertedAndThenAppendedTo) {
  EXPECT_THAT(issuer_metadata_urls(WebUrl::parse("https://a.test/t/").value()),
              ElementsAre("https://a.test/.well-known/oauth-authorization-server/t",
                          "https://a.test/.well-known/openid-configuration/t",
                          "https://a.test/t/.well-known/openid-configuration"));
  EXPECT_EQ(issuer_metadata_urls(WebUrl::parse("https://a.test").value()).size(), 2U);
}

TEST(OAuthTokens, AreCheckedAndRefreshedEarly) {
  const auto read = [](const char* body) {
    return with_tokens({.refresh_token = "old"}, {.body = body}, 1000);
  };
  EXPECT_EQ(read(R"({"access_token":"a","expires_in":3600})")->refresh_at, 3'541'000);
  EXPECT_EQ(read(R"({"access_token":"a","expires_in":"10"})")->refresh_at, 6000);
  EXPECT_GT(read(R"({"access_token":"a","expires_in":1e300})")->refresh_at, 1000);
  EXPECT_EQ(read(R"({"access_token":"a"})")->refresh_at, 0);
  EXPECT_EQ(read(R"({"access_token":"a","token_type":"bearer"})")->refresh_token, "old");
  EXPECT_FALSE(read(R"({"access_token":"a","token_type":"DPoP"})"));
  EXPECT_FALSE(read(R"({"access_token":"a\r\nX: y"})"));
  EXPECT_FALSE(read(""));
}

TEST(OAuthRecord, KeepsHowNearItsEndpointMayBe) {
  for (const Locality from : {Locality::is_public, Locality::local, Locality::loopback}) {
    EXPECT_EQ(parse_login(login_json({.token_endpoint = {"t", from}})).token_endpoint.named_from,
              from);
  }
  EXPECT_EQ(parse_login("{damaged").token_endpoint.named_from, Locality::is_public);
}

TEST(Claims, GroupsMayBeOneNameOrLieInsideObjects) {
  const auto read = [](std::string_view more, std::string user, std::string groups) {
    const std::string claims = format(R"({{"iss":"i","aud":"a","exp":2,"sub":"s",{}}})", more);
    return read_claims(Json::trusted(claims), {"i", "a", std::move(user), std::move(groups)}, 1);
  };
  EXPECT_THAT(read(R"("g":"x")", "sub", "g")->groups, testing::ElementsAre("x"));
  EXPECT_THAT(read(R"("r":{"g":["y","x"]})", "sub", "r.g")->groups, testing::ElementsAre("x", "y"));
  EXPECT_THAT(read(R"("a.test/g":["x"])", "sub", "a.test/g")->groups, testing::ElementsAre("x"));
  EXPECT_EQ(read(R"("email":"E","email_verified":true)", "email", "g")->name, "e");
  EXPECT_FALSE(read(R"("email":"e","email_verified":false)", "email", "g"));
}

}  // namespace
}  // namespace toolgate::mcp
