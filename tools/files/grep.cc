// The tool `grep`, which reads each file through a window of bounded size.
#include <fcntl.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include <re2/re2.h>

#include "base/text.h"
#include "mcp/tool_result.h"
#include "rpc/reply.h"
#include "tools/files/bodies.h"
#include "tools/files/file_access.h"
#include "tools/files/file_text.h"
#include "tools/files/line_matcher.h"
#include "tools/files/tree_search.h"

namespace toolgate::tools {
namespace {

constexpr std::size_t first_window = 64 * 1024;
constexpr std::size_t max_window = 4 * 1024 * 1024;
constexpr std::size_t window_overlap = 64 * 1024;  // For a line that is longer still.
constexpr std::size_t excerpt_bytes = 400;

struct GrepOptions {
  std::string pattern;
  bool ignore_case = false;
  bool files_only = false;
  std::size_t context = 0;
};

// The line, or if it is long the part around `focus`.
std::string line_excerpt(std::string_view line, std::size_t focus = 0) {
  if (line.size() <= excerpt_bytes) return std::string(line);
  const auto whole_character = [&](std::size_t at) {
    for (int step = 0; step < 3 && at < line.size() && (line[at] & 0xC0) == 0x80; ++step) ++at;
    return at;
  };
  const std::size_t start = whole_character(focus - std::min(focus, excerpt_bytes / 4));
  const std::size_t end = whole_character(start + excerpt_bytes);
  return format("{}{}{}", start > 0 ? "[line cut] …" : "", line.substr(start, end - start),
                end < line.size() ? "… [line cut]" : "");
}

// Turns CRLF into LF in place, so that `$` matches before either.
std::string_view drop_carriage_returns(std::span<char> text) {
  const std::string_view view(text.data(), text.size());
  std::size_t kept = std::min(view.find("\r\n"), view.size());
  for (std::size_t from = kept + 1; from < view.size();) {
    const std::size_t end = std::min(view.find("\r\n", from), view.size());
    std::memmove(&text[kept], &text[from], end - from);
    kept += end - from;
    from = end + 1;
  }
  return view.substr(0, kept);
}

// Writes the matches of one file with the lines around them. It is told of every line in turn.
class MatchPrinter {
 public:
  MatchPrinter(const FileCall& call, const GrepOptions& options, const std::string& path,
               std::string& output)
      : call_(call), options_(options), path_(path), output_(output) {}

  bool is_done() const {
    return output_.size() > max_search_bytes || (options_.files_only && printed_ > 0);
  }
  bool wants_context() const { return lines_after_ > 0; }

  void matched(std::string_view excerpt) {
    if (printed_ == 0) shown_path_ = shown_path(call_, path_);
    if (options_.files_only) {
      output_ += shown_path_ + '\n';
      printed_ = number_;
      return;
    }
    std::size_t number = number_ - before_.size();
    if (options_.context > 0 && printed_ > 0 && number > printed_ + 1) output_ += "--\n";
    for (const std::string& line : before_) print(number++, '-', line);
    before_.clear();
    print(number_++, ':', excerpt);
    lines_after_ = options_.context;
  }

  // Takes whole lines that do not match.
  void passed(std::string_view lines) {
    for (; lines_after_ > 0 && !lines.empty(); --lines_after_) {
      print(number_++, '-', line_excerpt(without_ending(take_whole_line(lines))));
    }
    if (options_.files_only || lines.empty()) return;
    number_ += count_line_feeds(lines) + (lines.ends_with('\n') ? 0 : 1);
    std::size_t start = lines.size();
    for (std::size_t count = 0; count < options_.context && start > 0; ++count) {
      start = lines.substr(0, start - 1).rfind('\n') + 1;
    }
    for (lines.remove_prefix(start); !lines.empty();) {
      before_.push_back(line_excerpt(without_ending(take_whole_line(lines))));
      if (before_.size() > options_.context) before_.erase(before_.begin());
    }
  }

 private:
  void print(std::size_t number, char mark, std::string_view text) {
    output_ += format("{0}{1}{2}{1}{3}\n", shown_path_, mark, number, text);
    printed_ = number;
  }

  const FileCall& call_;
  const GrepOptions& options_;
  const std::string& path_;
  std::string& output_;
  std::string shown_path_;
  std::size_t number_ = 1;   // Of the next line.
  std::size_t printed_ = 0;  // The number of the last line shown.
  std::size_t lines_after_ = 0;
  std::vector<std::string> before_;
};

class FileGrep {
 public:
  enum class Outcome : std::uint8_t { searched, binary, unreadable };

  FileGrep(const FileCall& call, const GrepOptions& options)
      : call_(call), options_(options), matcher_(options.pattern, options.ignore_case) {}

  Result<> check() const { return matcher_.check(); }

  Outcome search(int fd, const std::string& path, std::string& output) {
    MatchPrinter printer(call_, options_, path, output);
    std::size_t window = first_window;
    for (std::size_t offset = 0; !printer.is_done();) {
      const auto bytes = load(fd, offset, window);
      if (!bytes) return Outcome::unreadable;
      if (bytes->contains('\0')) return Outcome::binary;
      const std::size_t start = offset == 0 ? bytes->size() - without_bom(*bytes).size() : 0;
      const bool is_last = bytes->size() < window;
      const std::size_t end = is_last ? bytes->size() : bytes->rfind('\n') + 1;
      if (is_last || end > 0) {
        search_lines(drop_carriage_returns(std::span(buffer_).subspan(start, end - start)), is_last,
                     printer);
        if (is_last) break;
        offset += end;
      } else if (window < max_window) {
        window *= 4;
      } else if (offset += start; !search_long_line(fd, offset, printer)) {
        return Outcome::unreadable;
      }
    }
    return Outcome::searched;
  }

 private:
  std::optional<std::string_view> load(int fd, std::size_t offset, std::size_t window) {
    if (buffer_.size() < window) buffer_.resize(window);
    return read_at(fd, offset, std::span(buffer_).first(window));
  }

  void search_lines(std::string_view text, bool is_last, MatchPrinter& printer) const {
    // No line starts after the last line feed, so not even an empty match may lie there.
    const std::size_t end = text.size() - (text.ends_with('\n') ? 1 : 0);
    std::size_t from = 0;
    for (bool go_on = matcher_.may_match(text); go_on && from < text.size();) {
      const auto at = matcher_.find(text, from, end);
      if (!at) break;
      const std::size_t start = text.substr(0, *at).rfind('\n') + 1;
      printer.passed(text.substr(from, start - from));
      std::string_view rest = text.substr(start);
      printer.matched(line_excerpt(without_ending(take_whole_line(rest)), *at - start));
      from = text.size() - rest.size();
      go_on = !printer.is_done();
    }
    if (!is_last || printer.wants_context()) printer.passed(text.substr(from));
  }

  // Searches one line in overlapping pieces, and moves `offset` past it. The bytes at the edges of
  // a piece are only there for anchors to see.
  bool search_long_line(int fd, std::size_t& offset, MatchPrinter& printer) {
    std::string opening;
    std::optional<std::string> match;
    for (std::size_t from = 0;; from = 1) {
      auto bytes = load(fd, offset, max_window);
      if (!bytes) return false;
      const std::string_view whole = take_whole_line(*bytes);
      const bool ends = whole.ends_with('\n') || whole.size() < max_window;
      const std::string_view piece = without_ending(whole);
      if (from == 0) opening = piece.substr(0, 2 * excerpt_bytes);
      if (!match && from <= piece.size() && matcher_.may_match(piece)) {
        const auto at = matcher_.find(piece, from, piece.size() - (ends ? 0 : 1));
        if (at) match = line_excerpt(piece, *at);
      }
      offset += whole.size() - (ends ? 0 : window_overlap);
      if (ends) break;
    }
    if (match) {
      printer.matched(*match);
    } else {
      printer.passed(opening);
    }
    return true;
  }

  const FileCall& call_;
  const GrepOptions& options_;
  LineMatcher matcher_;
  std::string buffer_;
};

GrepOptions grep_options(Json arguments) {
  const std::string pattern = arguments["pattern"].text();
  return {.pattern = arguments["literal"].boolean() == true ? RE2::QuoteMeta(pattern) : pattern,
          .ignore_case = arguments["ignore_case"].boolean() == true,
          .files_only = arguments["files_only"].boolean() == true,
          .context = static_cast<std::size_t>(arguments["context"].number().value_or(0))};
}

Result<SearchOutput> grep_folder(const FileCall& call, const GrepOptions& options, Fd folder) {
  const std::string glob = call.arguments["glob"].text();
  const bool inverted = glob.starts_with('!');
  const auto filter = glob.empty()
                          ? FileFilter()
                          : FileFilter::parse(glob.substr(inverted ? 1 : 0), call.path, inverted);
  TOOLGATE_CHECK(filter);
  return search_tree(call, std::move(folder), *filter, [&]() -> FileVisitor {
    return [grep = std::make_shared<FileGrep>(call, options)](const VisitedFile& file,
                                                              std::string& output) {
      if (file.entry.kind != FileKind::file) return true;
      // A FIFO that took the file's place fails at the first read, as it has no offsets.
      const Fd fd = open_exactly(file.folder, file.entry.name, O_RDONLY);
      return fd && grep->search(fd.get(), file.path, output) != FileGrep::Outcome::unreadable;
    };
  });
}

}  // namespace

Result<std::string> grep_tool(const FileCall& call) {
  const GrepOptions options = grep_options(call.arguments);
  if (options.pattern.contains('\n')) {
    return fail(
        "The pattern holds a line break, and a match lies within one line. Search for one.");
  }
  FileGrep grep(call, options);
  TOOLGATE_CHECK(grep.check());
  auto opened = open_file_or_folder(call);
  TOOLGATE_CHECK(opened);

  const std::string path = shown_path(call, call.path);
  Result<SearchOutput> found;
  if (opened->is_folder()) {
    found = grep_folder(call, options, std::move(opened->fd));
    TOOLGATE_CHECK(found);
  } else {
    const auto outcome = grep.search(opened->fd.get(), call.path, found->lines);
    if (outcome == FileGrep::Outcome::unreadable) return file_failure(call, "read");
    if (outcome == FileGrep::Outcome::binary) {
      if (found->lines.empty()) return fail("{} is binary or UTF-16. Only text is searched.", path);
      found->lines += "[The rest of the file is binary and was not searched.]\n";
    }
  }
  if (found->lines.empty()) {
    found->lines = format("No matches.{}\n", opened->is_folder() ? what_search_skips(call) : "");
  }
  return mcp::tool_text(noting_lost_bytes(search_text(
      std::move(*found), "Narrow the pattern, path or glob, or set files_only to true.")));
}

}  // namespace toolgate::tools
