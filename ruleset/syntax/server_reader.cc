#include "ruleset/syntax/server_reader.h"

#include "base/net/web_url.h"
#include "ruleset/syntax/rule_reader.h"
#include "ruleset/syntax/tool_reader.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::string_view server_keys[] = {
    "command", "args",    "env",         "cwd",     "url",           "headers",     "oauth",
    "prefix",  "preset",  "effects",     "default", "read",          "write",       "delete",
    "net",     "sandbox", "install_net", "pin",     "start_timeout", "call_timeout"};
constexpr std::string_view oauth_keys[] = {
    "client_id", "client_secret", "scopes", "callback_port", "issuer", "per_user", "redirect_uri"};

std::optional<std::string> read_program(Reader& reader, const Value& command) {
  if (command.type == Value::Type::list) {
    reader.report(command.at, R"("command" takes only the program; put the rest in "args")");
    return std::nullopt;
  }
  auto program = reader.text(command);
  if (program && program->empty()) {
    reader.report(command.at, R"("command" is empty; name the program)");
  }
  return program;
}

void read_server_variable(Reader& reader, const Value& variable, WrittenServer& server) {
  if (variable.key.empty() || variable.key.contains('=') || variable.key.contains('\0')) {
    reader.report(variable.key_at, format(R"({} cannot name a variable; write NAME = "value")",
                                          in_quotes(variable.key)));
  }
  server.env[variable.key] = reader.text(variable).value_or("");
}

const Preset* read_preset(Reader& reader, const Value& value) {
  const auto name = reader.text(value);
  if (!name) return nullptr;
  std::vector<std::string_view> known;
  for (const Preset& preset : presets()) {
    if (preset.name == *name) return &preset;
    known.push_back(preset.name);
  }
  reader.report(value.at, format("unknown preset {}; {}", in_quotes(*name), suggest(*name, known)));
  return nullptr;
}

void read_url(Reader& reader, const Value& value, WrittenServer& server) {
  server.url = reader.text(value);
  if (!server.url || server.url->contains("${")) return;
  if (const auto host = parse_web_url(*server.url); !host)
    reader.report(value.at, format("the URL is refused: {}", host.error().message));
}

void read_header(Reader& reader, const Value& header, WrittenServer& server) {
  if (!is_header_name(header.key))
    reader.report(header.key_at,
                  format(R"({} cannot name a header; write it as in X-Api-Key = "${{KEY}}")",
                         in_quotes(header.key)));
  server.headers[header.key] = reader.text(header).value_or("");
}

OAuthSettings read_oauth(Reader& reader, const Value& table) {
  OAuthSettings oauth;
  for (const Value& member : reader.members(table)) {
    if (member.key == "client_id") {
      oauth.client_id = reader.text(member).value_or("");
    } else if (member.key == "client_secret") {
      oauth.client_secret = reader.text(member).value_or("");
    } else if (member.key == "issuer") {
      oauth.issuer = reader.text(member).value_or("");
    } else if (member.key == "redirect_uri") {
      oauth.redirect_uri = reader.text(member).value_or("");
    } else if (member.key == "per_user") {
      oauth.per_user = reader.boolean(member).value_or(true);
    } else if (member.key == "scopes") {
      oauth.scopes = reader.texts(member);
    } else if (member.key != "callback_port") {
      reader.unknown_key(member, oauth_keys);
    } else if (const auto port = parse_port(std::to_string(member.integer));
               port && member.integer > 0) {
      oauth.callback_port = *port;
    } else {
      reader.report(member.at,
                    R"("callback_port" takes a port; write it as in callback_port = 8765)");
    }
  }
  return oauth;
}

// False if the key is another.
bool read_connection_setting(Reader& reader, const Value& member, WrittenServer& server) {
  if (member.key == "url") {
    read_url(reader, member, server);
  } else if (member.key == "headers") {
    for (const Value& header : reader.members(member)) read_header(reader, header, server);
  } else if (member.key == "oauth") {
    server.oauth = read_oauth(reader, member);
  } else if (member.key == "pin") {
    server.pin = reader.boolean(member);
  } else if (member.key == "start_timeout") {
    server.start_timeout = reader.duration(member);
  } else if (member.key == "call_timeout") {
    server.call_timeout = reader.duration(member);
  } else {
    return false;
  }
  return true;
}

void read_server_setting(Reader& reader, const Value& member, WrittenServer& server) {
  if (member.key == "command") {
    server.command = read_program(reader, member);
  } else if (member.key == "args") {
    server.args = reader.texts(member);
  } else if (member.key == "env") {
    for (const Value& variable : reader.members(member))
      read_server_variable(reader, variable, server);
  } else if (member.key == "cwd") {
    server.cwd = reader.text(member);
  } else if (member.key == "prefix") {
    server.prefix = reader.boolean(member);
  } else if (member.key == "sandbox") {
    server.sandboxed = reader.boolean(member);
  } else if (member.key == "install_net") {
    server.install_net.emplace();
    for (const Pattern& host : read_patterns(reader, member, EffectKind::net, Verdict::allow)) {
      if (host.negated)
        reader.report(member.at, R"("install_net" takes no "!"; deny the host under [net])");
      server.install_net->push_back(host.text);
    }
  } else if (member.key == "preset") {
    server.preset = read_preset(reader, member);
  } else if (member.key == "effects") {
    for (const Value& tool : reader.members(member))
      server.effects[tool.key] = read_mapping(reader, tool);
  } else if (!read_connection_setting(reader, member, server)) {
    reader.unknown_key(member, server_keys);
  }
}

}  // namespace

void read_server(Reader& reader, const Value& table, PolicyFile& file) {
  WrittenServer server{.name = table.key, .line = table.key_at.line};
  const Scope scope{.server = table.key};
  for (const Value& member : reader.members(table)) {
    if (const auto kind = section_named(member.key);
        kind && (is_path(*kind) || kind == EffectKind::net)) {
      read_section(reader, member, *kind, scope, file);
    } else if (member.key == "default") {
      read_default(reader, member, EffectKind::tool, scope, file);
    } else {
      read_server_setting(reader, member, server);
    }
  }
  if (server.url && (server.command || server.args))
    reader.report(table.key_at, R"(a server has a "command" or a "url", not both; remove one)");
  file.servers.push_back(std::move(server));
}

}  // namespace toolgate::inline ruleset
