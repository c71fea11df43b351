#include "tools/files/file_tools.h"

#include "mcp/tool_result.h"
#include "rpc/reply.h"
#include "tools/files/bodies.h"

namespace toolgate::tools {
namespace {

template <Result<std::string> (*body)(const FileCall&)>
std::string reporting_errors(const FileCall& call) {
  auto result = body(call);
  return result ? std::move(*result) : mcp::tool_error(result.error().message);
}

constexpr FileTool file_tool_table[] = {
    {"read",
     R"({"name":"read","title":"Read a file",)"
     R"("description":"Read a text file or view an image (PNG, JPEG, GIF, WebP). Each line comes)"
     R"( after its number and a tab, which are not part of the file. One call returns up to 2000)"
     R"( lines or 50 KB, and its last line says how to get more. Lines past 2000 bytes are cut. )"
     R"(To find a place in a large file, use grep first.",)"
     R"("inputSchema":{"type":"object","properties":{)"
     R"("path":{"type":"string","minLength":1,)"
     R"("description":"The file, absolute or relative to the project."},)"
     R"("offset":{"type":"integer","minimum":1,)"
     R"("description":"The first line to show, counted from 1."},)"
     R"("limit":{"type":"integer","minimum":1,)"
     R"("description":"How many lines to show. Default 2000."}},)"
     R"("required":["path"],"additionalProperties":false},)"
     R"("annotations":{"title":"Read a file","readOnlyHint":true,)"
     R"("destructiveHint":false,"idempotentHint":true,"openWorldHint":false}})",
     reporting_errors<read_tool>},
    {"write",
     R"({"name":"write","title":"Write a file",)"
     R"("description":"Create a file, or replace all of its content, in one step. Missing )"
     R"(folders are created. An existing file keeps its permissions, line endings and byte-order)"
     R"( mark, so send plain line feeds. To change part of a file, use edit.",)"
     R"("inputSchema":{"type":"object","properties":{)"
     R"("path":{"type":"string","minLength":1,)"
     R"("description":"The file, absolute or relative to the project."},)"
     R"("content":{"type":"string","description":"The whole new content."}},)"
     R"("required":["path","content"],"additionalProperties":false},)"
     R"("annotations":{"title":"Write a file","readOnlyHint":false,)"
     R"("destructiveHint":true,"idempotentHint":true,"openWorldHint":false}})",
     reporting_errors<write_tool>},
    {"edit",
     R"({"name":"edit","title":"Edit a file",)"
     R"("description":"Replace exact text in a file. Copy old_string from what read shows, with )"
     R"(its indentation and without the line numbers. It must occur exactly once unless )"
     R"(replace_all is true; otherwise nothing changes. Send plain line feeds: the file keeps )"
     R"(its own line endings. Returns the lines around the change, so there is no need to read )"
     R"(the file again.",)"
     R"("inputSchema":{"type":"object","properties":{)"
     R"("path":{"type":"string","minLength":1,)"
     R"("description":"The file, absolute or relative to the project."},)"
     R"("old_string":{"type":"string",)"
     R"("description":"The text to replace, with enough around it to be unique."},)"
     R"("new_string":{"type":"string",)"
     R"("description":"What takes its place. Empty to remove it."},)"
     R"("replace_all":{"type":"boolean","description":"Replace every occurrence."}},)"
     R"("required":["path","old_string","new_string"],"additionalProperties":false},)"
     R"("annotations":{"title":"Edit a file","readOnlyHint":false,)"
     R"("destructiveHint":true,"idempotentHint":false,"openWorldHint":false}})",
     reporting_errors<edit_tool>},
    {"delete",
     R"({"name":"delete","title":"Delete a file or folder",)"
     R"("description":"Delete a file, or a folder with all that is in it.)"
     R"( A symlink is removed itself, and what it points to stays.",)"
     R"("inputSchema":{"type":"object","properties":{)"
     R"("path":{"type":"string","minLength":1,)"
     R"("description":"What to delete, absolute or relative to the project."}},)"
     R"("required":["path"],"additionalProperties":false},)"
     R"("annotations":{"title":"Delete a file or folder","readOnlyHint":false,)"
     R"("destructiveHint":true,"idempotentHint":true,"openWorldHint":false}})",
     reporting_errors<delete_tool>},
    {"list",
     R"({"name":"list","title":"List a folder",)"
     R"("description":"List the names in one folder, sorted, with dot files and ignored files. A)"
     R"( folder ends in / and a symlink in @. To look into subfolders too, use glob.",)"
     R"("inputSchema":{"type":"object","properties":{)"
     R"("path":{"type":"string","minLength":1,)"
     R"("description":"The folder, absolute or relative to the project."}},)"
     R"("required":["path"],"additionalProperties":false},)"
     R"("annotations":{"title":"List a folder","readOnlyHint":true,)"
     R"("destructiveHint":false,"idempotentHint":true,"openWorldHint":false}})",
     reporting_errors<list_tool>},
    {"glob",
     R"({"name":"glob","title":"Find files by name",)"
     R"("description":"Find files by name and return their paths, sorted. Leaves out .git, what )"
     R"(.gitignore excludes and what the policy denies, and follows no symlink. To search the )"
     R"(content of files, use grep.",)"
     R"("inputSchema":{"type":"object","properties":{)"
     R"("pattern":{"type":"string","minLength":1,"maxLength":4096,)"
     R"("description":"Such as *.py or src/**/*.{ts,tsx}. Knows *, ?, [a-z], {a,b}, and ** for )"
     R"(any number of folders. Without a slash it matches names at any depth; with one it starts)"
     R"( at path."},)"
     R"("path":{"type":"string","description":"The folder to search. Default: the project."},)"
     R"("include_ignored":{"type":"boolean",)"
     R"("description":"Also search what .gitignore excludes."}},)"
     R"("required":["pattern"],"additionalProperties":false},)"
     R"("annotations":{"title":"Find files by name","readOnlyHint":true,)"
     R"("destructiveHint":false,"idempotentHint":true,"openWorldHint":false}})",
     reporting_errors<glob_tool>},
    {"grep",
     R"({"name":"grep","title":"Search in files",)"
     R"("description":"Search the content of files with a regular expression. Returns )"
     R"(path:line:text for each matching line, sorted by path. Leaves out binary files, .git, )"
     R"(what .gitignore excludes and what the policy denies, and follows no symlink. Prefer it )"
     R"(to grep or rg in a shell.",)"
     R"("inputSchema":{"type":"object","properties":{)"
     R"("pattern":{"type":"string","minLength":1,"maxLength":4096,)"
     R"("description":"RE2 syntax, as in foo|bar or fn \\w+\\(. It matches within one line, and )"
     R"(has no lookaround or backreferences."},)"
     R"("path":{"type":"string",)"
     R"("description":"The folder or file to search. Default: the project."},)"
     R"("glob":{"type":"string","maxLength":4096,)"
     R"("description":"Search only files that match, such as *.py or src/**/*.{ts,tsx}. A )"
     R"(leading ! searches all others."},)"
     R"("ignore_case":{"type":"boolean","description":"Match upper and lower case alike."},)"
     R"("literal":{"type":"boolean","description":"Take pattern as plain text."},)"
     R"("context":{"type":"integer","minimum":0,"maximum":100,)"
     R"("description":"Lines to show before and after each match, as path-line-text."},)"
     R"("files_only":{"type":"boolean",)"
     R"("description":"Return only the paths of files that match."},)"
     R"("include_ignored":{"type":"boolean",)"
     R"("description":"Also search what .gitignore excludes."}},)"
     R"("required":["pattern"],"additionalProperties":false},)"
     R"("annotations":{"title":"Search in files","readOnlyHint":true,)"
     R"("destructiveHint":false,"idempotentHint":true,"openWorldHint":false}})",
     reporting_errors<grep_tool>},
};

}  // namespace

std::span<const FileTool> file_tools() {
  return file_tool_table;
}

}  // namespace toolgate::tools
