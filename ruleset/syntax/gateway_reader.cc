#include "ruleset/syntax/gateway_reader.h"

#include <algorithm>

#include "base/net/url.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::string_view gateway_keys[] = {
    "issuer", "audience",  "url",           "user_claim", "groups_claim",
    "scopes", "client_id", "client_secret", "webhook",    "auditors"};

using GatewayText = std::pair<std::string_view, std::string GatewaySettings::*>;
constexpr GatewayText gateway_texts[] = {{"issuer", &GatewaySettings::issuer},
                                         {"audience", &GatewaySettings::audience},
                                         {"url", &GatewaySettings::url},
                                         {"user_claim", &GatewaySettings::user_claim},
                                         {"groups_claim", &GatewaySettings::groups_claim},
                                         {"client_id", &GatewaySettings::client_id},
                                         {"client_secret", &GatewaySettings::client_secret},
                                         {"webhook", &GatewaySettings::webhook}};

std::string read_gateway_text(Reader& reader, const Value& member) {
  const std::optional<std::string> text = reader.text(member);
  if (text && text->empty()) {
    reader.report(member.at, format("{} is empty; give it a value", in_quotes(member.key)));
  } else if (text && (member.key == "issuer" || member.key == "url") && !parse_web_url(*text)) {
    reader.report(member.at,
                  format("{} takes a URL; start it with https://", in_quotes(member.key)));
  }
  return text.value_or("");
}

}  // namespace

People read_people(Reader& reader, const Value& list) {
  People people;
  for (const Value* one : reader.strings(list)) {
    const auto names_one = [&](std::string_view prefix) {
      return one->text.starts_with(prefix) && one->text != prefix;
    };
    if (!names_one(user_prefix) && !names_one(group_prefix)) {
      reader.report(one->at, format(R"({} names nobody; write "user:NAME" or "group:NAME")",
                                    in_quotes(one->text)));
    }
    people.push_back(one->text);
  }
  if (list.type == Value::Type::list && list.children.empty())
    reader.report(list.at, format("{} is empty; name somebody, or remove it", in_quotes(list.key)));
  return people;
}

GatewaySettings read_gateway(Reader& reader, const Value& table) {
  GatewaySettings gateway;
  for (const Value& member : reader.members(table)) {
    const auto* text = std::ranges::find(gateway_texts, member.key, &GatewayText::first);
    if (text != std::end(gateway_texts)) {
      gateway.*text->second = read_gateway_text(reader, member);
    } else if (member.key == "scopes") {
      gateway.scopes = reader.texts(member);
    } else if (member.key == "auditors") {
      gateway.auditors = read_people(reader, member);
    } else {
      reader.unknown_key(member, gateway_keys);
    }
  }
  if (table.type != Value::Type::table) return gateway;
  reader.required(table, "issuer", R"("https://login.example.com")");
  reader.required(table, "audience", R"("https://gate.example.com/mcp")");
  if (gateway.url.empty() && parse_web_url(gateway.audience)) gateway.url = gateway.audience;
  return gateway;
}

}  // namespace toolgate::inline ruleset
