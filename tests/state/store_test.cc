#include "state/store/store.h"

#include <gmock/gmock.h>

#include "base/os/files.h"
#include "tests/scratch_folder.h"

namespace toolgate::state {
namespace {

TEST(Store, ReadingCreatesNothing) {
  const ScratchFolder scratch;
  EXPECT_TRUE(Store(scratch.path() + "/state").grants({"/p"}).value().empty());
  EXPECT_FALSE(path_exists(scratch.path() + "/state"));
}

TEST(Store, KeepsProjectsApartAndAnEmptyFileAsACopy) {
  const ScratchFolder scratch;
  const Store store(scratch.path());
  ASSERT_TRUE(store.trust("/p", "/p", "toolgate.toml", ""));
  EXPECT_EQ(store.trusted_copies("/p", "/p")->size(), 1U);
  EXPECT_TRUE(store.trusted_copies("/q", "/q")->empty());
}

TEST(Store, RevokesAllThatIsNamedOrNothing) {
  const ScratchFolder scratch;
  const Store store(scratch.path());
  const Grant grant{
      .kind = EffectKind::remove, .target = "a'b", .includes_below = true, .binding = "x"};
  ASSERT_TRUE(store.add_grants({"/p"}, {grant}));
  EXPECT_FALSE(store.revoke_grants("/p", {"1", "2"}));
  EXPECT_EQ(store.grants({"/p"})->at(0).grant, grant);
  EXPECT_TRUE(store.revoke_grants("/p", {"1"}));
  EXPECT_TRUE(store.grants({"/p"})->empty());
}

TEST(Store, AnOlderSchemaIsMigratedAndKeepsItsRows) {
  const ScratchFolder scratch;
  ASSERT_TRUE(Store(scratch.path()).trust("/p", "/p", "toolgate.toml", "x"));
  ASSERT_TRUE(Database::open(scratch.path() + "/state.db")
                  ->execute("DROP TABLE pins; DROP TABLE logins; PRAGMA user_version = 1"));

  const Store store(scratch.path());
  ASSERT_TRUE(store.save_pins("/p", {{"s", "t", "{}"}}, IfPinned::keep));
  EXPECT_EQ(store.pins("/p")->size(), 1U);
  EXPECT_EQ(store.trusted_copies("/p", "/p")->size(), 1U);
}

TEST(Store, RefusesASchemaFromTheFuture) {
  const ScratchFolder scratch;
  const Store store(scratch.path());
  ASSERT_TRUE(store.trust("/p", "/p", "toolgate.toml", "x"));
  ASSERT_TRUE(Database::open(scratch.path() + "/state.db")->execute("PRAGMA user_version = 99"));
  EXPECT_THAT(store.trusted_copies("/p", "/p").error().message,
              testing::HasSubstr("newer toolgate"));
}

}  // namespace
}  // namespace toolgate::state
