#include "gate/confine/private_home.h"

#include <gtest/gtest.h>

namespace toolgate::gate {
namespace {

TEST(PrivateHome, SettingsComeWithoutTheirCredentials) {
  EXPECT_EQ(without_credentials(
                "registry=https://u:p@a.test/x\n//a.test/:_authToken=t\n_auth = t\n"
                "; old _password=t\nr = { index = \"i\", token = \"t\" }\nurl = ssh://git@a.test"),
            "registry=https://a.test/x\nurl = ssh://git@a.test");
}

}  // namespace
}  // namespace toolgate::gate
