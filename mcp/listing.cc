#include "mcp/listing.h"

#include <unordered_set>

namespace toolgate::mcp {
namespace {

constexpr int max_pages = 10'000;
constexpr std::size_t page_bytes = std::size_t{4} << 20U;

}  // namespace

Task<Result<std::vector<ListItem>>> fetch_list(Client& server, ListKind kind) {
  const ListSpec& spec = spec_of(kind);
  std::vector<ListItem> items;
  std::unordered_set<std::string> seen;
  std::string params;
  std::size_t bytes = 0;
  for (int page = 0; page < max_pages && bytes <= rpc::max_message_bytes; ++page) {
    const rpc::Reply reply = co_await server.request(std::string(spec.method), params);
    if (!reply) co_return fail("{}", reply.error().message());
    bytes += reply->size();
    const Json result = Json::trusted(*reply);
    for (const Json item : result[spec.field].elements()) {
      std::string key = item[spec.key].text();
      if (key.empty() || !seen.insert(key).second) continue;
      items.push_back({.key = std::move(key), .json = std::string(item.raw())});
    }
    const Json cursor = result["nextCursor"];
    std::string next = JsonObject().raw("cursor", cursor.raw()).take();
    if (cursor.type() != Json::Type::string || next == params) co_return items;
    params = std::move(next);
  }
  co_return fail("its answer to {} passes the limit of {} pages or {} MiB", spec.method, max_pages,
                 rpc::max_message_bytes >> 20U);
}

rpc::Reply list_page(ListKind kind, const std::vector<std::string>& items, Json params) {
  std::size_t next = 0;
  if (const Json cursor = params["cursor"]; !cursor.is_missing() && cursor.raw() != "null") {
    const std::string text = cursor.text();
    next = static_cast<std::size_t>(Json::trusted(text).integer().value_or(0));
    if (next == 0 || next >= items.size()) {
      return rpc_error(rpc::ErrorCode::invalid_params, "unknown cursor; list again from the start");
    }
  }
  std::vector<std::string> page;
  for (std::size_t bytes = 0; next < items.size() && bytes < page_bytes; ++next) {
    bytes += page.emplace_back(items[next]).size();
  }
  JsonObject result;
  result.raw(spec_of(kind).field, json_array(page));
  if (next < items.size()) result.string("nextCursor", std::to_string(next));
  return result.take();
}

}  // namespace toolgate::mcp
