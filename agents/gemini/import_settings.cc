// Gemini CLI's `settings.json`: lists of tools and of servers, each with a priority of its own.
#include <algorithm>

#include "agents/gemini/rules.h"

namespace toolgate::agents {
namespace {

// From the lowest priority up.
enum class GeminiRank : std::uint8_t {
  unlisted_server,
  unlisted_tool,
  listed,
  not_core,
  core,
  other_commands,
  allowed,
  confirmed,
  excluded,
};

// The lists also take the name of a tool's class.
constexpr std::pair<std::string_view, std::string_view> gemini_tool_aliases[] = {
    {"ShellTool", gemini_shell},
    {"ReadFileTool", "read_file"},
    {"ReadManyFilesTool", "read_many_files"},
    {"WriteFileTool", "write_file"},
    {"EditTool", "replace"},
    {"LSTool", "list_directory"},
    {"GlobTool", "glob"},
    {"GrepTool", "grep_search"},
    {"RipGrepTool", "grep_search"},
    {"search_file_content", "grep_search"},
    {"WebFetchTool", "web_fetch"},
    {"WebSearchTool", "google_web_search"},
    {"WriteTodosTool", "write_todos"},
    {"ActivateSkillTool", "activate_skill"},
    {"AgentTool", "invoke_agent"}};

struct ListedName {
  std::string name;
  std::string prefix;  // Of a command, as in `run_shell_command(git)`.
  std::uint32_t line = 0;
};

struct NameList {
  std::vector<ListedName> entries;
  std::uint32_t line = 0;  // 0 if the file has no such list.

  bool has(const std::string& name) const {
    return line == 0 || std::ranges::any_of(entries, [&](const ListedName& entry) {
             return entry.name == name || entry.name == "*";
           });
  }
};

class GeminiSettingsReader {
 public:
  GeminiSettingsReader(Json root, Draft& draft) : root_(root), draft_(draft) {}

  Result<std::vector<GeminiRule>> read() {
    TOOLGATE_CHECK(read_tools());
    TOOLGATE_CHECK(read_servers());
    if (rules_.empty()) {
      TOOLGATE_CHECK(
          draft_.lacks_rules(draft_.line_of(root_),
                             "these settings list no tools or servers to allow or exclude; Gemini "
                             "CLI's other rules are in ~/.gemini/policies/*.toml"));
    }
    for (const auto& [key, value] :
         {std::pair{"hooks", root_["hooks"]},
          {"tools.sandbox", root_["tools"]["sandbox"]},
          {"general.defaultApprovalMode", root_["general"]["defaultApprovalMode"]}}) {
      if (!value.is_missing())
        draft_.lose(draft_.line_of(value), format("\"{}\" is left to Gemini CLI", key));
    }
    return std::move(rules_);
  }

 private:
  // `former` is where earlier versions had it.
  Result<NameList> list_of(Json list, Json former = Json()) const {
    if (list.is_missing() || list.type() == Json::Type::null) list = former;
    if (list.is_missing() || list.type() == Json::Type::null) return NameList();
    NameList names{.line = draft_.line_of(list)};
    if (!list.is_array()) return draft_.refuse(names.line, "names stand in a list of strings");
    for (const Json entry : list.elements()) {
      const std::string name = entry.text();
      if (name.empty() || name.size() > 2000)
        return draft_.refuse(draft_.line_of(entry), format("{} is no name", entry.raw()));
      names.entries.push_back({.name = name, .line = draft_.line_of(entry)});
    }
    return names;
  }

  Result<NameList> tools_of(Json list, Json former = Json()) const {
    auto tools = list_of(list, former);
    TOOLGATE_CHECK(tools);
    for (auto& [name, prefix, line] : tools->entries) {
      const std::size_t open = name.find('(');
      if (open == 0 || (open != std::string::npos) != name.ends_with(')'))
        return draft_.refuse(line, format("{} is no tool; write tool or tool(command)", name));
      if (open != std::string::npos) prefix = name.substr(open + 1, name.size() - open - 2);
      name.resize(std::min(open, name.size()));
      for (const auto& [alias, tool] : gemini_tool_aliases) {
        if (name == alias) name = tool;
      }
      if (name.contains(' '))
        return draft_.refuse(line, format("{} is no tool; write {}(command)", name, gemini_shell));
      if (name != gemini_shell && !std::exchange(prefix, {}).empty())
        draft_.lose(
            line, format("this holds for all of {}: only {} takes a command", name, gemini_shell));
    }
    return tools;
  }

  void add(GeminiRank rank, Verdict verdict, const ListedName& tool,
           const std::string& server = "") {
    GeminiRule& rule = rules_.emplace_back(std::to_underlying(rank),
                                           ForeignRule{.verdict = verdict, .line = tool.line});
    rule.texts["toolName"] = {tool.name};
    if (!tool.prefix.empty()) rule.texts["commandPrefix"] = {tool.prefix};
    if (!server.empty()) rule.texts["mcpName"] = {server};
  }

  Result<> read_tools() {
    const Json tools = root_["tools"];
    const auto core = tools_of(tools["core"], root_["coreTools"]);
    TOOLGATE_CHECK(core);
    const auto allowed = tools_of(tools["allowed"], root_["allowedTools"]);
    TOOLGATE_CHECK(allowed);
    const auto confirmed = tools_of(tools["confirmationRequired"]);
    TOOLGATE_CHECK(confirmed);
    const auto excluded = tools_of(tools["exclude"], root_["excludeTools"]);
    TOOLGATE_CHECK(excluded);

    const auto is_offered = [&](const ListedName& tool) {
      return tool.name.starts_with("mcp_") || core->has(tool.name);
    };
    for (const ListedName& tool : excluded->entries) add(GeminiRank::excluded, Verdict::deny, tool);
    for (const ListedName& tool : confirmed->entries) {
      if (is_offered(tool)) add(GeminiRank::confirmed, Verdict::ask, tool);
    }
    bool names_commands = false;
    for (const ListedName& tool : allowed->entries) {
      if (is_offered(tool)) add(GeminiRank::allowed, Verdict::allow, tool);
      names_commands = names_commands || !tool.prefix.empty();
    }
    if (names_commands) {
      add(GeminiRank::other_commands, Verdict::deny,
          {std::string(gemini_shell), "", allowed->line});
      draft_.lose(allowed->line, "this list names commands, so Gemini CLI denies all others");
    }
    for (const ListedName& tool : core->entries) add(GeminiRank::core, Verdict::allow, tool);
    if (core->line != 0) add(GeminiRank::not_core, Verdict::deny, {"*", "", core->line});
    return {};
  }

  Result<> read_servers() {
    const auto allowed = list_of(root_["mcp"]["allowed"], root_["allowMCPServers"]);
    TOOLGATE_CHECK(allowed);
    const auto excluded = list_of(root_["mcp"]["excluded"], root_["excludeMCPServers"]);
    TOOLGATE_CHECK(excluded);
    for (const ListedName& server : excluded->entries)
      add(GeminiRank::excluded, Verdict::deny, {"*", "", server.line}, server.name);
    const bool limits_servers = !allowed->entries.empty();
    if (limits_servers)
      add(GeminiRank::unlisted_server, Verdict::deny, {"*", "", allowed->line}, "*");
    for (const ListedName& server : allowed->entries) {
      add(GeminiRank::unlisted_tool, Verdict::allow, {"*", "", server.line}, server.name);
    }

    for (const auto& [name, server] : root_["mcpServers"].members()) {
      if (name.empty() || (limits_servers && !allowed->has(name))) continue;
      const auto left_out = list_of(server["excludeTools"]);
      TOOLGATE_CHECK(left_out);
      auto included = list_of(server["includeTools"]);
      TOOLGATE_CHECK(included);
      for (const ListedName& tool : left_out->entries)
        add(GeminiRank::excluded, Verdict::deny, tool, name);
      const bool is_allowed = limits_servers || server["trust"].boolean() == true;
      if (included->line != 0) {
        add(GeminiRank::unlisted_tool, Verdict::deny, {"*", "", included->line}, name);
      } else if (is_allowed) {
        included->entries = {{"*", "", draft_.line_of(server)}};
      }
      for (ListedName& tool : included->entries) {
        tool.name.resize(std::min(tool.name.find('(', 1), tool.name.size()));
        add(GeminiRank::listed, is_allowed ? Verdict::allow : Verdict::ask, tool, name);
      }
    }
    return {};
  }

  Json root_;
  Draft& draft_;
  std::vector<GeminiRule> rules_;
};

}  // namespace

Result<std::vector<GeminiRule>> read_gemini_settings(std::string_view text, Draft& draft) {
  const auto root = draft.read_json(text);
  TOOLGATE_CHECK(root);
  return GeminiSettingsReader(*root, draft).read();
}

}  // namespace toolgate::agents
