#include "lsp/policy_documents.h"

#include <charconv>
#include <optional>

#include "base/os/disk.h"
#include "base/text.h"
#include "lsp/file_uris.h"
#include "lsp/policy_completion.h"
#include "lsp/policy_hover.h"
#include "lsp/text_positions.h"
#include "ruleset/lint/lint.h"

namespace toolgate::lsp {
namespace {

constexpr std::size_t max_lint_diagnostics = 200;

enum class DiagnosticLevel : std::uint8_t { error = 1, warning = 2 };

std::string diagnostic_json(const std::string& range, DiagnosticLevel level,
                            std::string_view message) {
  return JsonObject()
      .raw("range", range)
      .integer("severity", std::to_underlying(level))
      .string("source", "toolgate")
      .string("message", visible(message))
      .take();
}

// Takes ":NUMBER" off the front. 0 if it is not there.
std::uint32_t take_place_number(std::string_view& text) {
  std::uint32_t number = 0;
  if (!text.starts_with(':')) return 0;
  text = {std::from_chars(text.begin() + 1, text.end(), number).ptr, text.end()};
  return number;
}

// Each line is "NAME:LINE:COLUMN: message".
std::vector<std::string> error_diagnostics(std::string_view error, const TextPositions& positions) {
  std::vector<std::string> diagnostics;
  for (std::string_view line : split(error, '\n')) {
    Position at;
    if (line.starts_with(draft_name)) {
      line.remove_prefix(draft_name.size());
      at = {take_place_number(line), take_place_number(line)};
      line.remove_prefix(std::min<std::size_t>(line.size(), 2));
    }
    diagnostics.push_back(diagnostic_json(positions.editor_range(positions.token_at(at)),
                                          DiagnosticLevel::error, line));
  }
  return diagnostics;
}

// 0 for a finding about another layer.
std::uint32_t line_of_finding(const LintFinding& finding, std::string_view text,
                              std::optional<Value>& document) {
  std::string_view origin = finding.origin;
  if (origin.starts_with(draft_name)) {
    origin.remove_prefix(draft_name.size());
    return take_place_number(origin);
  }
  // One with no line names its top-level key.
  if (origin.contains(':')) return 0;
  if (!document) document = parse_document(text).value_or(Value());
  for (const Value& member : document->children) {
    if (member.key == origin) return member.key_at.line;
  }
  return 0;
}

std::vector<std::string> lint_diagnostics(const Policy& policy, std::string_view text) {
  const TextPositions positions(text);
  std::optional<Value> document;  // Parsed only if a finding needs it.
  std::vector<std::string> diagnostics;
  for (const LintFinding& finding : lint(policy, disk())) {
    const std::uint32_t line = line_of_finding(finding, text, document);
    if (line == 0) continue;
    diagnostics.push_back(diagnostic_json(
        positions.editor_range(positions.line(line)), DiagnosticLevel::warning,
        finding.severity == Severity::danger ? "danger: " + finding.message : finding.message));
    if (diagnostics.size() == max_lint_diagnostics) break;
  }
  return diagnostics;
}

std::string document_uri(Json params) {
  return params["textDocument"]["uri"].text();
}

}  // namespace

rpc::Reply PolicyDocuments::open(Json params) {
  const Json document = params["textDocument"];
  if (const auto path = path_of_uri(document["uri"]); path && is_policy_path(*path)) {
    const std::string uri = document_uri(params);
    drafts_[uri] = {.path = *path, .text = document["text"].text()};
    check(uri, drafts_[uri]);
  }
  return "null";
}

rpc::Reply PolicyDocuments::change(Json params) {
  const auto draft = drafts_.find(document_uri(params));
  const std::vector<Json> changes = params["contentChanges"].elements();
  if (draft != drafts_.end() && !changes.empty()) {
    draft->second.text = changes.back()["text"].text();
    check(draft->first, draft->second);
  }
  return "null";
}

rpc::Reply PolicyDocuments::close(Json params) {
  if (const std::string uri = document_uri(params); drafts_.erase(uri) > 0) publish(uri, {});
  return "null";
}

rpc::Reply PolicyDocuments::check_all() {
  for (auto& [uri, draft] : drafts_) check(uri, draft);
  return "null";
}

rpc::Reply PolicyDocuments::complete(Json params) {
  return serve_at_cursor(params, complete_policy);
}

rpc::Reply PolicyDocuments::hover(Json params) {
  return serve_at_cursor(params, hover_in_policy);
}

rpc::Reply PolicyDocuments::serve_at_cursor(Json params, Service service) {
  const auto draft = drafts_.find(document_uri(params));
  if (draft == drafts_.end() || draft->second.text.size() > max_policy_bytes) return "null";
  const auto context = context_of(draft->second);
  if (!context) return rpc::rpc_error(rpc::ErrorCode::internal_error, context.error().message);
  const std::string& text = draft->second.text;
  return service(text, TextPositions(text).offset_of(params["position"]), *context);
}

Result<DraftContext> PolicyDocuments::context_of(const PolicyDraft& draft) const {
  return context_of_draft(draft.path, draft.last_good, folders_.empty() ? "/" : folders_.front());
}

void PolicyDocuments::check(const std::string& uri, PolicyDraft& draft) {
  const auto parsed = parse_policy(std::string(draft_name), draft.text);
  if (parsed) draft.last_good = *parsed;
  const auto context = parsed ? context_of(draft) : std::unexpected(parsed.error());
  publish(uri, context ? lint_diagnostics(*context->policy, draft.text)
                       : error_diagnostics(context.error().message, TextPositions(draft.text)));
}

void PolicyDocuments::publish(const std::string& uri, const std::vector<std::string>& diagnostics) {
  editor_.notify(
      "textDocument/publishDiagnostics",
      JsonObject().string("uri", uri).raw("diagnostics", json_array(diagnostics)).take());
}

}  // namespace toolgate::lsp
