#include "base/net/address.h"

#include <gtest/gtest.h>

#include "ruleset/grant.h"
#include "ruleset/syntax/pattern.h"
#include "tests/ruleset/world.h"

namespace toolgate {
namespace {

TEST(AddressGuard, KnowsLoopbackInEverySpelling) {
  for (const char* host : {"127.0.0.1",
                           "127.255.0.9",
                           "127.1",
                           "2130706433",
                           "0x7F.1",
                           "0177.0.0.1",
                           "0x7f000001",
                           "127.0.0.1.",
                           "0.0.0.0",
                           "0",
                           "::1",
                           "[::1]",
                           "[0:0:0:0:0:0:0:1]",
                           "::",
                           "::ffff:127.0.0.1",
                           "[::FFFF:7f00:1]",
                           "::127.0.0.1",
                           "64:ff9b::7f00:1",
                           "2002:7f00:1::",
                           "localhost",
                           "a.LOCALHOST."}) {
    EXPECT_EQ(locality_of(host), Locality::loopback) << host;
  }
}

TEST(AddressGuard, KnowsPrivateAndLinkLocalRanges) {
  for (const char* host :
       {"10.0.0.1",        "012.1",           "172.16.0.0",     "172.31.255.255", "192.168.0.1",
        "3232235521",      "169.254.1.1",     "100.64.0.1",     "198.19.0.1",     "224.0.0.1",
        "255.255.255.255", "fe80::1",         "[fe80::1%eth0]", "fd00::1",        "fec0::1",
        "ff02::1",         "::ffff:10.0.0.1", "64:ff9b::a00:1", "64:ff9b:1::1",   "2002:c0a8:1::",
        "2001::1",         "1::2::3"}) {
    EXPECT_EQ(locality_of(host), Locality::local) << host;
  }
}

TEST(AddressGuard, LeavesWhatLiesJustOutsideThemAlone) {
  for (const char* host :
       {"9.255.255.255", "11.0.0.0", "126.255.255.255", "128.0.0.0", "172.15.255.255", "172.32.0.0",
        "100.63.255.255", "100.128.0.0", "192.0.2.1", "2001:db8::1", "::ffff:192.0.2.1", "a.test",
        "localhost.a.test", "notlocalhost"}) {
    EXPECT_EQ(locality_of(host), Locality::is_public) << host;
  }
}

Verdict connecting(const std::string& policy, std::string_view host,
                   const char* identity = "host::connect") {
  return World(policy).call(identity,
                            JsonObject().string("host", host).integer("port", 443).take());
}

TEST(AddressGuard, OnlyARuleThatNamesALocalAddressAllowsIt) {
  for (const char* policy : {"net.allow = '*'", "net.allow = '*:443'", "net.default = 'allow'"}) {
    EXPECT_EQ(connecting(policy, "192.0.2.1"), Verdict::allow) << policy;
    for (const char* host : {"10.0.0.1", "[::1]", "localhost"})
      EXPECT_EQ(connecting(policy, host), Verdict::ask) << policy;
  }
  EXPECT_EQ(connecting("net.allow = ['*', '10.0.0.1']", "10.0.0.1"), Verdict::allow);
  EXPECT_EQ(connecting("net.allow = 'localhost'", "[::1]"), Verdict::allow);
  EXPECT_EQ(connecting("net.allow = 'localhost'", "10.0.0.1"), Verdict::ask);
  EXPECT_EQ(connecting("net = { allow = '127.0.0.1', deny = 'localhost' }", "127.0.0.1"),
            Verdict::deny);
  EXPECT_EQ(connecting("net.allow = '*'", "0x7f.1"), Verdict::deny);
}

TEST(AddressGuard, ADenyNamesAnAddressInAnySpellingButNotByAWildcard) {
  const auto is_named = [](std::string_view pattern, std::string_view host) {
    const World world(format("net.deny = '{}'", pattern));
    const JudgedEffect effect =
        world.decide("host::connect", format(R"({{"host":"{}","port":443}})", host)).deciding();
    return effect.verdict == Verdict::deny && effect.names_host;
  };
  for (const char* pattern : {"[2606:4700::a]", "2606:4700:0:0:0:0:0:A", "[2606:4700::000a]:443"})
    EXPECT_TRUE(is_named(pattern, "[2606:4700::a]")) << pattern;
  EXPECT_TRUE(is_named("[::ffff:8.8.4.4]", "8.8.4.4"));
  EXPECT_FALSE(is_named("*", "[2606:4700::a]"));
  EXPECT_FALSE(is_named("*:443", "8.8.4.4"));
}

TEST(AddressGuard, AGrantForAnyHostCoversNoLocalOne) {
  const Grant grant{.kind = EffectKind::net, .target = std::string(any_public_host)};
  const auto asking = [](const char* target) {
    return JudgedEffect{.kind = EffectKind::net, .target = target, .verdict = Verdict::ask};
  };
  EXPECT_TRUE(covers(grant, asking("a.test:443")));
  EXPECT_FALSE(covers(grant, asking("10.0.0.1:443")));
  EXPECT_FALSE(covers(grant, asking("[::1]:443")));
}

TEST(InstallNet, BeatsADefaultButNoDenyRule) {
  EXPECT_EQ(connecting("net.default = 'deny'", "a.test", "host::install"), Verdict::allow);
  EXPECT_EQ(connecting("net.deny = 'a.test'", "a.test", "host::install"), Verdict::deny);
  EXPECT_TRUE(allows_host("*.a.test", {"b.a.test", 443}));
  EXPECT_FALSE(allows_host("*.a.test", {"b.a.test", 22}));
  EXPECT_FALSE(allows_host("a.test:8443", {"b.a.test", 8443}));
}

}  // namespace
}  // namespace toolgate
