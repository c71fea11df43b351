#include "ruleset/syntax/sandbox_reader.h"

#include <cctype>

#include "base/format.h"
#include "base/text.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::string_view sandbox_keys[] = {"env", "allow_degraded", "limits",     "publish",
                                             "gpu", "real_dotenv",    "unsandboxed"};
constexpr std::string_view credential_keys[] = {"host",    "header",  "value",
                                                "url_env", "servers", "commands"};

template <typename Enum, std::size_t Count>
std::optional<Enum> read_word(Reader& reader, const Value& value, const Names<Enum, Count>& names,
                              std::string_view what) {
  const auto word = reader.text(value);
  if (!word) return std::nullopt;
  const auto found = names.find(ascii_lower(*word));
  if (!found) {
    reader.report(value.at,
                  format("unknown {} {}; {}", what, in_quotes(*word), suggest(*word, names.words)));
  }
  return found;
}

std::optional<std::uint64_t> read_limit(Reader& reader, const Value& value, Limit limit) {
  if (value.type == Value::Type::integer && value.integer > 0) {
    return static_cast<std::uint64_t>(value.integer);
  }
  if (limit == Limit::cpu_time) {
    const auto time = reader.duration(value);
    if (!time) return std::nullopt;
    return static_cast<std::uint64_t>(std::chrono::ceil<std::chrono::seconds>(*time).count());
  }
  if (limit == Limit::memory || limit == Limit::file_size) return reader.size(value);
  reader.report(value.at, format("{} takes a whole number above 0; write it as in 256",
                                 in_quotes(value.key)));
  return std::nullopt;
}

void read_limits(Reader& reader, const Value& table, Limits& limits) {
  for (const Value& member : reader.members(table)) {
    const auto limit = limit_names.find(member.key);
    if (!limit) {
      reader.unknown_key(member, limit_names.words);
    } else if (const auto value = read_limit(reader, member, *limit)) {
      limits[*limit] = *value;
    }
  }
}

void read_ports(Reader& reader, const Value& value, std::set<std::uint16_t>& ports) {
  for (const Value& port :
       value.type == Value::Type::list ? std::span(value.children) : std::span(&value, 1)) {
    if (port.type == Value::Type::integer && port.integer > 0 && port.integer <= 65535) {
      ports.insert(static_cast<std::uint16_t>(port.integer));
    } else {
      reader.report(port.at,
                    R"("publish" takes ports from 1 to 65535; write it as in publish = [3000])");
    }
  }
}

// A required text of letters, digits and `also`.
std::string read_name(Reader& reader, const Value& table, std::string_view key,
                      std::string_view example, char also) {
  const Value* value = reader.required(table, key, example);
  const auto name = value != nullptr ? reader.text(*value) : std::nullopt;
  const auto is_plain = [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == also;
  };
  if (name && (name->empty() || !std::ranges::all_of(*name, is_plain))) {
    reader.report(value->at, format("{} is no name for {}; write it as in {}", in_quotes(*name),
                                    in_quotes(key), example));
  }
  return name.value_or("");
}

Credential read_credential(Reader& reader, const Value& table) {
  Credential credential{.header = read_name(reader, table, "header", R"("Authorization")", '-')};
  if (const Value* value = reader.required(table, "value", R"("Bearer ${TOKEN}")"))
    credential.value = reader.text(*value).value_or("");
  const Value* host = reader.required(table, "host", R"("api.example.org")");
  if (const auto text = host != nullptr ? reader.text(*host) : std::nullopt) {
    const auto endpoint = parse_endpoint(*text);
    if (!endpoint)
      reader.report(host->at, format("{} is not one host, with perhaps a port: {}",
                                     in_quotes(*text), endpoint.error().message));
    credential.host = endpoint.value_or(Endpoint());
    if (credential.host.port == 0) credential.host.port = 443;
  }
  for (const Value& member : table.children) {
    if (member.key == "url_env")
      credential.url_env = read_name(reader, table, "url_env", R"("API_URL")", '_');
    if (member.key == "servers") credential.servers = reader.texts(member);
    if (member.key == "commands") credential.commands = reader.texts(member);
    if ((member.key == "servers" || member.key == "commands") && reader.texts(member).empty())
      reader.report(member.at, "the list is empty; name one, or leave the key out for all");
    if (std::ranges::count(credential_keys, member.key) == 0)
      reader.unknown_key(member, credential_keys);
  }
  if (!credential.commands.empty() &&
      (!credential.url_env.empty() || !credential.value.contains("${")))
    reader.report(table.at, R"("commands" takes a value with a ${VARIABLE}, and no "url_env")");
  return credential;
}

}  // namespace

void read_credentials(Reader& reader, const Value& tables, SandboxSettings& settings) {
  for (const Value* table : reader.tables(tables))
    settings.credentials.push_back(read_credential(reader, *table));
}

void read_level(Reader& reader, const Value& value, SandboxSettings& settings) {
  settings.level = read_word(reader, value, level_names, "level");
}

void read_sandbox(Reader& reader, const Value& table, SandboxSettings& settings) {
  for (const Value& member : reader.members(table)) {
    if (member.key == "env") {
      settings.env = reader.texts(member);
    } else if (member.key == "publish" && member.type == Value::Type::boolean) {
      settings.publishes = member.boolean;
    } else if (member.key == "publish") {
      read_ports(reader, member, settings.publish.emplace());
    } else if (member.key == "real_dotenv") {
      settings.real_dotenv = reader.texts(member);
    } else if (member.key == "gpu") {
      settings.gpu = reader.boolean(member);
    } else if (member.key == "unsandboxed") {
      settings.unsandboxed = reader.boolean(member).value_or(false);
    } else if (member.key == "limits") {
      read_limits(reader, member, settings.limits);
    } else if (member.key == "allow_degraded") {
      for (const Value* name : reader.strings(member)) {
        const auto capability = read_word(reader, *name, capability_names, "capability");
        if (capability) settings.allow_degraded.insert(*capability);
      }
    } else {
      reader.unknown_key(member, sandbox_keys);
    }
  }
}

}  // namespace toolgate::inline ruleset
