#include "gate/confine/dotenv.h"

#include <gmock/gmock.h>

namespace toolgate::gate {
namespace {

using testing::ElementsAre;

TEST(Dotenv, ValuesAreFoundHoweverTheyAreWritten) {
  EXPECT_THAT(secrets_in_dotenv("\xEF\xBB\xBF"
                                "A=decoy-3e9b\r\nexport B = 'decoy 4f0c' # note\n"
                                "C=decoy-5a1d # note\n# D=decoy-6b2e\nnot a setting\nE=\n"
                                "F=\"-----BEGIN-----\ndecoy-7c3f\n-----END-----\"\nG=\"decoy-8d4a"),
              ElementsAre("decoy-3e9b", "decoy 4f0c", "decoy-5a1d", "decoy-6b2e", "decoy-7c3f",
                          testing::EndsWith("decoy-8d4a")));
}

TEST(Dotenv, PlainSettingsAreNoSecrets) {
  EXPECT_THAT(
      secrets_in_dotenv("NODE_ENV=development\nREGION=us-east-1\nHOST=127.0.0.1\nKEY=short\n"
                        "URL=https://localhost:3000/api\nDB_PASSWORD=postgres\nA=${OTHER_NAME}"),
      testing::IsEmpty());
}

TEST(Dotenv, ASecretsNameOrAUrlsPasswordMakesWordsOne) {
  EXPECT_THAT(secrets_in_dotenv("DB_PASSWORD=correct-horse\nURL=db://me:battery-staple@host/app"),
              ElementsAre("correct-horse", "db://me:battery-staple@host/app", "battery-staple"));
}

}  // namespace
}  // namespace toolgate::gate
