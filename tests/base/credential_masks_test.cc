#include "base/credential_masks.h"

#include <random>

#include <gtest/gtest.h>

#include "base/text.h"

namespace toolgate {
namespace {

TEST(Credentials, AreMaskedAndNothingBesideThem) {
  for (const char* line : {
           "git clone https://SECRET@host.test/repo.git && ls",
           "psql 'postgres://SECRET@db.test:5432/app' -c 'select 1'",
           "curl 'https://host.test/a?page=2&access_token=SECRET&key=SECRET' | jq .",
           "curl -H 'Authorization: Bearer SECRET' https://host.test",
           R"(curl -H "authorization: Basic SECRET" -H "X-Api-Key: SECRET" host.test)",
           "curl -H 'Cookie: SECRET' host.test",
           "curl -u SECRET host.test; sort -u names",
           "curl -sS --user=SECRET host.test",
           R"(curl -d '{"user": "a", "password": "SECRET"}' host.test)",
           R"(curl -d "{\"token\":\"SECRET\",\"a\":1}" host.test)",
           "API_TOKEN=SECRET npm test",
           "export DB_PASS='SECRET'; PGPASSWORD=\"SECRET\" psql",
           "docker run -e MYSQL_PWD=SECRET -p 80:80 image",
           "tool --password=SECRET --api-key SECRET --verbose",
           "tool '--password=SECRET' next",
           "mysql -uroot -pSECRET app",
           "sshpass -p SECRET ssh host.test",
           "docker login -u me -p SECRET",
           "redis-cli -a SECRET ping",
           "aws configure set aws_secret_access_key SECRET",
           "npm config set //host.test/:_authToken SECRET",
           "openssl rsa -passin pass:SECRET",
           "db:\n  password: SECRET\n  port: 1",
           "-----BEGIN RSA PRIVATE KEY-----SECRET-----END RSA PRIVATE KEY-----",
       }) {
    EXPECT_EQ(mask_credentials(replace_all(line, "SECRET", "me:decoy9")),
              replace_all(line, "SECRET", "[masked]"));
  }
}

TEST(Credentials, AreMaskedWholeWhateverTheyHold) {
  EXPECT_EQ(mask_credentials("A_TOKEN='a b;c' x"), "A_TOKEN='[masked]' x");
  EXPECT_EQ(mask_credentials(R"(A_TOKEN=a\ b x)"), "A_TOKEN=[masked] x");
  EXPECT_EQ(mask_credentials("redis://me:a/b#c@host.test/0"), "redis://[masked]@host.test/0");
  EXPECT_EQ(mask_credentials("use ghp_" + std::string(36, '7') + " here"), "use [masked] here");
}

TEST(Credentials, OrdinaryCommandsStayAsTheyAre) {
  for (const char* line : {
           "git commit -m 'Refresh the token before it ends'",
           "API_TOKEN=$TOKEN tool --password \"$PW\" --no-password --quiet",
           "curl -H \"Authorization: Bearer $TOKEN\" https://host.test:8443/@me?sort=key",
           "mkdir -p a/b && ssh -p 2222 me@host.test; mysql -p -h db",
           "grep -rn password src; echo max_tokens=5; test $token == x",
           "npm install @scope/a sk-learn-helpers-for-everyone",
       }) {
    EXPECT_EQ(mask_credentials(line), line);
  }
}

TEST(Credentials, AnyMixOfSignsEndsAndStaysInBounds) {
  constexpr std::string_view pieces[] = {
      "token", "curl",   "-u",         " ",  "=", ":", "'", "\"", "\\",         "://",
      "@",     "Bearer", "-----BEGIN", "\n", "?", "a", "-", "$",  "PRIVATE KEY"};
  for (unsigned seed = 1; seed <= 20'000; ++seed) {
    std::minstd_rand random(seed);
    std::string text;
    for (auto left = random() % 9; left > 0; --left) text += pieces[random() % std::size(pieces)];
    const std::string masked = mask_credentials(text);
    ASSERT_TRUE(masked == text || masked.contains("[masked]")) << text;
  }
}

}  // namespace
}  // namespace toolgate
