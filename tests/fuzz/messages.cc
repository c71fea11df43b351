// The JSON scanner, held against nlohmann/json, and the JSON-RPC envelope.
#include <nlohmann/json.hpp>

#include "base/json_scanner.h"
#include "gate/record/redaction.h"
#include "rpc/message.h"
#include "rpc/transport.h"
#include "tests/fuzz/target.h"

namespace toolgate {
namespace {

using Document = nlohmann::json;

void compare_values(Json ours, const Document& theirs) {
  if (ours.is_object()) {
    require(ours.members().size() == theirs.size(), "an object has the same members");
    for (const auto& [key, value] : ours.members()) compare_values(value, theirs.at(key));
  } else if (ours.is_array()) {
    require(ours.elements().size() == theirs.size(), "an array has the same elements");
    for (std::size_t at = 0; const Json value : ours.elements())
      compare_values(value, theirs[at++]);
  } else if (const auto text = ours.string()) {
    require(theirs == *text && Document::parse(json_quote(*text)) == *text, "a string is the same");
  } else {
    require(Document::parse(ours.raw()) == theirs, "a scalar is the same");
  }
}

void try_json(std::string_view input) {
  const auto ours = Json::parse(input);
  if (!ours) {
    // The library lets these pass.
    const std::string& problem = ours.error().message;
    const bool is_stricter = problem.contains("duplicate key") || problem.contains("nesting") ||
                             input.contains('\0') || input.starts_with("\xEF\xBB\xBF");
    require(is_stricter || !Document::accept(input), "valid JSON is taken");
    return;
  }
  Secrets secrets;
  secrets.learn("decoy-secret");
  secrets.learn("other-secret");
  const Decision decision;
  const std::string recorded = gate::Redaction(secrets, decision, *ours).arguments();
  require(Json::parse(JsonObject().raw("arguments", recorded).take()).has_value(),
          "a record is JSON");
  require(Json::parse(secrets.mask_json(std::string(ours->raw()))).has_value(), "so is a result");
  std::string line(ours->raw());
  rpc::put_on_one_line(line);
  require(canonical_json(Json::parse(line).value()) == canonical_json(*ours),
          "a message means the same on one line");
  try {
    compare_values(*ours, Document::parse(input));
  } catch (const Document::out_of_range& error) {
    require(error.id == 406, "the library only refuses a number that it cannot hold");
  }
}

void try_message(std::string_view input) {
  try_json(input);
  const auto message = rpc::read_message(input);
  const Json id = message ? Json() : message.error().id;
  for (const Json found : {id, rpc::oversize_message(input, input).id})
    require(found.is_missing() || Json::parse(found.raw()), "a recovered id can be sent back");
  if (!message || message->kind != rpc::MessageKind::request) return;
  const std::string sent =
      rpc::write_request(message->id.raw(), message->method, message->body.raw());
  const auto again = rpc::read_message(sent);
  require(again && again->method == message->method && again->body.raw() == message->body.raw(),
          "what is forwarded is what was read");
}

}  // namespace

FuzzTarget messages_target() {
  return {"messages",
          try_message,
          {R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{}}})",
           R"({"result":{"a":[1.5e3,-0,true,null,"\ud83d\ude00\n€"]},"jsonrpc":"2.0","id":"x"})",
           R"([{"jsonrpc":"2.0","error":{"code":1},"id":2}, {"n\u0061me": "a\\", "token": 1}])",
           R"({"url":"https://me:pw@a.example/?token=1&b=decoy-secret","decoy-secret":"Bearer x"})",
           R"({"decoy-secret":1,"other-secret":2,"[masked] #1":3,"…":4})"}};
}

}  // namespace toolgate
