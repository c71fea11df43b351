// A session's report as a page.
#include "base/text.h"
#include "cli/undo/session_report.h"

namespace toolgate::cli {
namespace {

constexpr std::string_view page_start = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<style>
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif; }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; margin: 0; }
h2 { font-size: 1.05rem; margin: 1.2rem 0 .4rem; }
code, pre, .parts li { font: 13px/1.5 ui-monospace, monospace; white-space: pre-wrap; }
ul, ol { list-style: none; margin: 0; padding: 0; }
.parts { display: grid; grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)); gap: 0 2rem; }
ol > li { border-left: 3px solid #8886; margin: .3rem 0; padding: .15rem .8rem; }
ol > li.asked { border-color: #d90; }
ol > li.refused { border-color: #d33; }
time, small, header p { color: color-mix(in srgb, currentColor 65%, transparent); margin: 0; }
summary { cursor: pointer; }
h3 { font-size: .9rem; margin: .5rem 0 .1rem; }
pre { background: #8881; margin: 0; padding: .3rem .6rem; }
ins, del { display: block; text-decoration: none; }
ins { background: #2a43; }
del { background: #d333; }
</style>
)";

std::string as_html(std::string_view text) {
  std::string html(text);
  for (const auto& [sign, entity] : {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}})
    html = replace_all(html, sign, entity);
  return html;
}

std::string diff_html(const gate::FileDiff& diff) {
  std::string lines;
  for (const std::string_view line : split(diff.lines, '\n')) {
    if (line.starts_with('+') || line.starts_with('-')) {
      lines += format("<{0}>{1}</{0}>", line.front() == '+' ? "ins" : "del", as_html(line));
    } else if (!line.empty()) {
      lines += as_html(line) + '\n';
    }
  }
  return format("<h3>{}</h3>{}", as_html(diff.heading),
                lines.empty() ? "" : format("<pre>{}</pre>", lines));
}

std::string event_html(const ReportEvent& event, const gate::StepDiffs& diffs) {
  constexpr std::size_t most_unfolded = 3;
  const bool is_refused = event.outcome == "refused";
  std::string remark = event.outcome == "ok" || event.outcome == "passed" ? "" : event.outcome;
  if (is_refused) remark += ", " + event.reason;
  if (!event.answer.empty())
    remark += format("{}answer: {}", remark.empty() ? "" : "; ", event.answer);
  const std::string_view kind = is_refused ? "refused" : event.answer.empty() ? "" : "asked";
  std::string html =
      format(R"(<li class="{}"><time>{}</time> {} <code>{}</code> <small>{}</small>)", kind,
             as_html(event.time.substr(std::min<std::size_t>(11, event.time.size()), 8)),
             as_html(event.identity), as_html(event.subject), as_html(remark));
  if (const state::Step* step = event.step) {
    html += format("<details{}><summary>Step {}: {}</summary>{}</details>",
                   step->changes.size() <= most_unfolded ? " open" : "", step->id,
                   gate::step_tally(*step), join(mapped(diffs.of(*step), diff_html), ""));
  }
  return html + "</li>\n";
}

}  // namespace

std::string report_page(const SessionReport& report, const gate::StepDiffs& diffs) {
  std::string page(page_start);
  page += format(
      "<title>Session {0}</title>\n<header><h1>Session {0}</h1><p>{1} in {2}, from {3} "
      "UTC</p></header>\n",
      as_html(report.session), report.agent.empty() ? "An agent" : as_html(report.agent),
      as_html(visible(report.project)),
      as_html(replace_all(report.events.front().time.substr(0, 19), "T", " ")));
  page += R"(<div class="parts">)";
  for (const auto& [heading, lines] : report.sections()) {
    page += format("<section><h2>{}</h2><ul><li>{}</li></ul></section>\n", heading,
                   join(mapped(lines, as_html), "</li><li>"));
  }
  page += "</div>\n<h2>Timeline</h2>\n<ol>\n";
  for (const ReportEvent& event : report.events) page += event_html(event, diffs);
  return page + "</ol>\n</html>\n";
}

}  // namespace toolgate::cli
