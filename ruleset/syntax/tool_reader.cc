#include "ruleset/syntax/tool_reader.h"

#include <algorithm>

#include "base/text.h"
#include "ruleset/syntax/command_template.h"
#include "ruleset/syntax/schema.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::string_view effect_keys[] = {"read", "write", "delete", "net", "exec"};
constexpr std::string_view plugin_keys[] = {"description", "input_schema", "effects", "command",
                                            "timeout"};

std::string json_of(const Value& value) {
  using enum Value::Type;
  if (value.type == integer) return std::to_string(value.integer);
  if (value.type == real) return format("{}", value.real);
  if (value.type == boolean) return value.boolean ? "true" : "false";
  if (value.type == table) {
    JsonObject object;
    for (const Value& member : value.children) object.raw(member.key, json_of(member));
    return object.take();
  }
  if (value.type != list) return json_quote(value.text);
  std::vector<std::string> items;
  items.reserve(value.children.size());
  for (const Value& item : value.children) items.push_back(json_of(item));
  return json_array(items);
}

// A table, or JSON in a string.
Result<std::string> schema_in(const Value& value) {
  const std::string text = value.type == Value::Type::string ? value.text : json_of(value);
  const auto schema = Json::parse(text);
  TOOLGATE_CHECK(schema);
  TOOLGATE_CHECK(check_schema(*schema));
  if (const Json type = (*schema)["type"]; !type.is_missing() && type.string() != "object")
    return fail(R"(the arguments are an object; write type = "object", and each as a property)");
  return canonical_json(Json::trusted(schema->with("type", R"("object")")));
}

void check_names(Reader& reader, const Value& command, const WrittenPlugin& plugin) {
  const Json properties = Json::trusted(plugin.settings.input_schema)["properties"];
  const std::vector<std::string>& words = plugin.settings.command;
  for (const std::string& word : words) {
    for (const std::string& name : placeholders_in(word)) {
      if (&word == &words.front()) {
        reader.report(command.at, "an argument cannot choose the program; name one first");
      } else if (properties[name].is_missing()) {
        reader.report(command.at,
                      format("{{{0}}} is no property of input_schema; add it there, or write "
                             "{{{{{0}}}}} for the text itself",
                             name));
      }
    }
  }
  for (const MappedArgument& mapped : plugin.effects) {
    if (properties[mapped.name].is_missing()) {
      reader.report(command.at, format(R"("effects" names {}, which input_schema does not have)",
                                       in_quotes(mapped.name)));
    }
  }
}

WrittenPlugin read_plugin(Reader& reader, const Value& table) {
  WrittenPlugin plugin;
  PluginSettings& settings = plugin.settings;
  bool has_schema = true;
  for (const Value& member : reader.members(table)) {
    if (member.key == "description") {
      settings.description = reader.text(member).value_or("");
    } else if (member.key == "effects") {
      plugin.effects = read_mapping(reader, member);
    } else if (member.key == "timeout") {
      settings.timeout = reader.duration(member).value_or(settings.timeout);
    } else if (member.key == "input_schema") {
      const auto schema = schema_in(member);
      has_schema = schema.has_value();
      if (!schema) reader.report(member.at, "input_schema: " + schema.error().message);
      settings.input_schema = schema.value_or(settings.input_schema);
    } else if (member.key != "command") {
      reader.unknown_key(member, plugin_keys);
    }
  }
  if (const Value* command = reader.required(table, "command", R"(["./deploy", "{target}"])")) {
    settings.command = reader.texts(*command);
    if (settings.command.empty() || settings.command.front().empty())
      reader.report(command->at, R"("command" names no program; put one first in the list)");
    if (has_schema) check_names(reader, *command, plugin);
  }
  return plugin;
}

}  // namespace

void read_builtins(Reader& reader, const Value& value, PolicyFile& file) {
  std::set<std::string>& names = file.builtins.emplace();
  if (value.type == Value::Type::boolean) {
    if (value.boolean) names = {builtin_tools.begin(), builtin_tools.end()};
    return;
  }
  for (const Value* name : reader.strings(value)) {
    if (std::ranges::count(builtin_tools, name->text) == 0) {
      reader.report(name->at, format("unknown built-in tool {}; {}", in_quotes(name->text),
                                     suggest(name->text, builtin_tools)));
    }
    names.insert(name->text);
  }
}

void read_plugins(Reader& reader, const Value& table, PolicyFile& file) {
  for (const Value& plugin : reader.members(table)) {
    for (const Value& tool : reader.members(plugin)) {
      if (tool.type != Value::Type::table || plugin.key.empty() || tool.key.empty()) {
        reader.report(tool.key_at, "a plugin's tool has two names; write [plugins.NAME.TOOL]");
        continue;
      }
      PluginSettings& settings = file.plugins.emplace_back(read_plugin(reader, tool)).settings;
      settings.plugin = plugin.key;
      settings.tool = tool.key;
      settings.declared_at = format("{}:{}", file.name, tool.key_at.line);
    }
  }
}

Mapping read_mapping(Reader& reader, const Value& effects) {
  Mapping mapping;
  for (const Value& member : reader.members(effects)) {
    const auto kind = effect_kind_named(member.key);
    if (!kind || kind == EffectKind::tool) {
      reader.unknown_key(member, effect_keys);
      continue;
    }
    for (std::string& name : reader.texts(member)) mapping.push_back({*kind, std::move(name)});
  }
  std::ranges::stable_sort(mapping, {}, &MappedArgument::kind);
  return mapping;
}

}  // namespace toolgate::inline ruleset
