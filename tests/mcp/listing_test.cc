#include "mcp/listing.h"

#include <gtest/gtest.h>

namespace toolgate::mcp {
namespace {

TEST(Listing, ALongListComesInPagesThatHoldEachItemOnce) {
  const std::vector<std::string> items(10, json_quote(std::string(1'000'000, 'x')));
  std::size_t seen = 0;
  int pages = 0;
  for (std::string params = "{}"; !params.empty(); ++pages) {
    const std::string page = list_page(ListKind::tools, items, Json::trusted(params)).value();
    seen += Json::trusted(page)["tools"].elements().size();
    const Json cursor = Json::trusted(page)["nextCursor"];
    params = cursor.is_missing() ? "" : JsonObject().raw("cursor", cursor.raw()).take();
  }
  EXPECT_EQ(seen, items.size());
  EXPECT_EQ(pages, 2);
  EXPECT_FALSE(list_page(ListKind::tools, items, Json::trusted(R"({"cursor":"x"})")));
}

}  // namespace
}  // namespace toolgate::mcp
