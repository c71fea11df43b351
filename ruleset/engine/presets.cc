#include "ruleset/engine/presets.h"

namespace toolgate::inline ruleset {
namespace {

constexpr EffectKind reads = EffectKind::read;
constexpr EffectKind writes = EffectKind::write;
constexpr EffectKind deletes = EffectKind::remove;
constexpr EffectKind connects = EffectKind::net;
using enum IfAbsent;

constexpr PresetRow builtin_rows[] = {
    {"read", "path", reads},
    {"write", "path", writes},
    {"edit", "path", reads},
    {"edit", "path", writes},
    {"delete", "path", deletes},
    {"list", "path", reads},
    {"glob", "path", reads, working_folder},
    {"grep", "path", reads, working_folder},
    {"fetch", "url", connects},
};

constexpr std::string_view filesystem_programs[] = {"mcp-server-filesystem",
                                                    "@modelcontextprotocol/server-filesystem"};
constexpr PresetRow filesystem_rows[] = {
    {"read_file", "path", reads},
    {"read_text_file", "path", reads},
    {"read_media_file", "path", reads},
    {"read_multiple_files", "paths", reads},
    {"write_file", "path", writes},
    {"edit_file", "path", reads},  // It answers with a diff, also on a dry run.
    {"edit_file", "path", writes},
    {"create_directory", "path", writes},
    {"list_directory", "path", reads},
    {"list_directory_with_sizes", "path", reads},
    {"directory_tree", "path", reads},
    {"move_file", "source", reads},
    {"move_file", "source", deletes},
    {"move_file", "destination", writes},
    {"search_files", "path", reads},
    {"get_file_info", "path", reads},
};

constexpr std::string_view git_programs[] = {"mcp-server-git", "mcp_server_git"};
constexpr PresetRow git_rows[] = {
    {"git_status", "repo_path", reads},
    {"git_diff_unstaged", "repo_path", reads},
    {"git_diff_staged", "repo_path", reads},
    {"git_diff", "repo_path", reads},
    {"git_log", "repo_path", reads},
    {"git_show", "repo_path", reads},
    {"git_branch", "repo_path", reads},
    {"git_add", "repo_path", writes},
    {"git_add", "files", reads, unknown_effect, "repo_path"},
    {"git_init", "repo_path", writes},
    {"git_commit", "repo_path", writes},
    {"git_reset", "repo_path", writes},
    {"git_create_branch", "repo_path", writes},
    {"git_checkout", "repo_path", writes},
};

constexpr std::string_view fetch_programs[] = {"mcp-server-fetch", "mcp_server_fetch"};
constexpr PresetRow fetch_rows[] = {{"fetch", "url", connects}};

// Their `path`, `files` or `filename` is in a remote repository or gist.
constexpr std::string_view github_programs[] = {"github-mcp-server",
                                                "@modelcontextprotocol/server-github",
                                                "https://api.githubcopilot.com/mcp"};
constexpr PresetRow github_rows[] = {
    {"get_file_contents"},
    {"create_or_update_file"},
    {"delete_file"},
    {"push_files"},
    {"list_commits"},
    {"get_file_blame"},
    {"add_comment_to_pending_review"},
    {"add_pull_request_review_comment"},
    {"create_gist"},
    {"update_gist"},
};

constexpr std::string_view playwright_programs[] = {"playwright-mcp", "@playwright/mcp"};
constexpr PresetRow playwright_rows[] = {
    {"browser_navigate", "url", connects},
    {"browser_tabs", "url", connects, no_effect},
    {"browser_file_upload", "paths", reads, no_effect},
    {"browser_drop", "paths", reads, no_effect},
    {"browser_run_code_unsafe", "filename", reads, no_effect},
    {"browser_set_storage_state", "filename", reads},
    {"browser_console_messages", "filename", writes, no_effect},
    {"browser_evaluate", "filename", writes, no_effect},
    {"browser_find", "filename", writes, no_effect},
    {"browser_network_request", "filename", writes, no_effect},
    {"browser_network_requests", "filename", writes, no_effect},
    {"browser_pdf_save", "filename", writes, no_effect},
    {"browser_snapshot", "filename", writes, no_effect},
    {"browser_start_video", "filename", writes, no_effect},
    {"browser_storage_state", "filename", writes, no_effect},
    {"browser_take_screenshot", "filename", writes, no_effect},
    // Their `path` is a cookie's.
    {"browser_cookie_delete"},
    {"browser_cookie_list"},
    {"browser_cookie_set"},
};

constexpr Preset all_presets[] = {
    {"filesystem", filesystem_programs, filesystem_rows, PathDialect::filesystem_server},
    {"git", git_programs, git_rows},
    {"fetch", fetch_programs, fetch_rows, PathDialect::unknown, "*", "*"},
    {"github", github_programs, github_rows, PathDialect::unknown, "* !get_me",
     "* !get_* !list_* !search_* !*_read !*_get !*_list"},
    {"playwright", playwright_programs, playwright_rows, PathDialect::unknown, "*",
     "browser_navigate browser_click browser_type browser_fill_form browser_press_key "
     "browser_select_option browser_file_upload browser_drop browser_evaluate browser_run_code*"},
};

// The name may follow a folder, come before a version, and stand in a shell's line. A scoped
// package is also known as the folder of a script, and a URL as the start of a longer one.
bool names_program(std::string_view word, std::string_view program) {
  const std::size_t at = word.rfind(program);
  if (at == std::string_view::npos ||
      (at > 0 && !std::string_view("/= '\"").contains(word[at - 1]))) {
    return false;
  }
  const std::string_view after = word.substr(at + program.size());
  return after.empty() || std::string_view("@=: '\"").contains(after.front()) ||
         (after.front() == '/' && program.contains('/'));
}

}  // namespace

std::span<const Preset> presets() {
  return all_presets;
}

const Preset* preset_for_command(std::span<const std::string> words) {
  for (const std::string& word : words) {
    for (const Preset& preset : all_presets) {
      for (const std::string_view program : preset.programs) {
        if (names_program(word, program)) return &preset;
      }
    }
  }
  return nullptr;
}

ToolMappings mappings_of(const Preset& preset) {
  ToolMappings mappings;
  for (const PresetRow& row : preset.rows) {
    Mapping& mapping = mappings[std::string(row.tool)];
    if (row.argument.empty()) continue;
    mapping.push_back(
        {row.kind, std::string(row.argument), row.if_absent, std::string(row.relative_to)});
  }
  return mappings;
}

const ToolMappings& builtin_mappings() {
  static const ToolMappings mappings = mappings_of({.rows = builtin_rows});
  return mappings;
}

}  // namespace toolgate::inline ruleset
