#include "tools/web/html_text.h"

#include <gumbo.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <memory_resource>
#include <new>
#include <utility>
#include <vector>

#include "base/format.h"
#include "base/net/web_url.h"
#include "base/os/fd.h"
#include "base/text.h"

namespace toolgate::tools {
namespace {

constexpr std::string_view html_spaces = " \t\n\r\f";
constexpr std::size_t max_margin = 24;
constexpr std::size_t max_base_url = 2048;

constexpr GumboTag unshown_tags[] = {GUMBO_TAG_SCRIPT,   GUMBO_TAG_STYLE,    GUMBO_TAG_TEMPLATE,
                                     GUMBO_TAG_SVG,      GUMBO_TAG_IFRAME,   GUMBO_TAG_SELECT,
                                     GUMBO_TAG_DATALIST, GUMBO_TAG_NOFRAMES, GUMBO_TAG_NOEMBED};
constexpr GumboTag paragraph_tags[] = {GUMBO_TAG_P,      GUMBO_TAG_TABLE,   GUMBO_TAG_DL,
                                       GUMBO_TAG_FIGURE, GUMBO_TAG_SECTION, GUMBO_TAG_ARTICLE,
                                       GUMBO_TAG_MAIN,   GUMBO_TAG_TITLE,   GUMBO_TAG_HR};
constexpr GumboTag line_tags[] = {
    GUMBO_TAG_DIV,      GUMBO_TAG_DT,      GUMBO_TAG_DD,         GUMBO_TAG_HEADER,
    GUMBO_TAG_FOOTER,   GUMBO_TAG_NAV,     GUMBO_TAG_ASIDE,      GUMBO_TAG_FORM,
    GUMBO_TAG_FIELDSET, GUMBO_TAG_ADDRESS, GUMBO_TAG_DETAILS,    GUMBO_TAG_SUMMARY,
    GUMBO_TAG_CAPTION,  GUMBO_TAG_CENTER,  GUMBO_TAG_FIGCAPTION, GUMBO_TAG_LEGEND,
    GUMBO_TAG_TR,       GUMBO_TAG_TD,      GUMBO_TAG_TH};
constexpr GumboTag list_tags[] = {GUMBO_TAG_UL, GUMBO_TAG_OL, GUMBO_TAG_MENU};
constexpr std::pair<GumboTag, std::string_view> inline_marks[] = {
    {GUMBO_TAG_CODE, "`"}, {GUMBO_TAG_KBD, "`"}, {GUMBO_TAG_TT, "`"},   {GUMBO_TAG_STRONG, "**"},
    {GUMBO_TAG_B, "**"},   {GUMBO_TAG_EM, "*"},  {GUMBO_TAG_DEL, "~~"}, {GUMBO_TAG_S, "~~"}};

bool is_one_of(GumboTag tag, const auto& tags) {
  return std::ranges::find(tags, tag) != std::end(tags);
}

// Holds the tree, since Gumbo would free it by recursion. It also ends a parse that outgrows its
// input, as deep nesting does: allocating is the only moment at which Gumbo calls back.
class HtmlArena {
 public:
  explicit HtmlArena(std::size_t input_bytes)
      : bytes_left_(1'000'000 + 150 * input_bytes),
        deadline_(thread_seconds() + 0.5 + 1e-6 * static_cast<double>(input_bytes)) {}

  // Null if the parse was ended.
  const GumboNode* parse(std::string_view html) {
    GumboOptions options = kGumboDefaultOptions;
    options.allocator = [](void* arena, std::size_t size) {
      return static_cast<HtmlArena*>(arena)->allocate(size);
    };
    options.deallocator = [](void*, void*) {};
    options.userdata = this;
    options.max_errors = 0;
    try {
      return gumbo_parse_with_options(&options, html.data(), html.size())->root;
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  }

 private:
  static double thread_seconds() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
  }

  void* allocate(std::size_t size) {
    if (size > bytes_left_ || (++allocations_ % 1024 == 0 && thread_seconds() > deadline_)) {
      throw std::bad_alloc();
    }
    bytes_left_ -= size;
    return memory_.allocate(std::max<std::size_t>(size, 1), alignof(void*));
  }

  std::pmr::monotonic_buffer_resource memory_;
  std::size_t bytes_left_;
  double deadline_;
  std::size_t allocations_ = 0;
};

const GumboElement* element_of(const GumboNode& node) {
  const bool is_element = node.type == GUMBO_NODE_ELEMENT || node.type == GUMBO_NODE_TEMPLATE;
  return is_element ? &node.v.element : nullptr;
}

std::string_view text_of(const GumboNode& node) {
  return element_of(node) != nullptr || node.type == GUMBO_NODE_COMMENT ? "" : node.v.text.text;
}

std::string_view attribute_of(const GumboElement& element, const char* name) {
  const GumboAttribute* attribute = gumbo_get_attribute(&element.attributes, name);
  return attribute != nullptr ? attribute->value : "";
}

bool is_unshown(const GumboElement& element) {
  std::string style = ascii_lower(attribute_of(element, "style"));
  std::erase_if(style, [](char byte) { return html_spaces.contains(byte); });
  return is_one_of(element.tag, unshown_tags) || attribute_of(element, "aria-hidden") == "true" ||
         gumbo_get_attribute(&element.attributes, "hidden") != nullptr ||
         style.contains("display:none") || style.contains("visibility:hidden");
}

// Visits what is shown, in order. `leave` is called for each node that `enter` chose to go into.
void walk_html(const GumboNode& root, const auto& enter, const auto& leave) {
  std::vector<std::pair<const GumboElement*, unsigned>> open;
  const auto visit = [&](const GumboNode& node) {
    const GumboElement* element = element_of(node);
    if (element != nullptr && is_unshown(*element)) return;
    if (enter(node) && element != nullptr) open.emplace_back(element, 0);
  };
  for (visit(root); !open.empty();) {
    auto& [element, next] = open.back();
    if (next < element->children.length) {
      visit(*static_cast<const GumboNode*>(element->children.data[next++]));
    } else {
      leave();
      open.pop_back();
    }
  }
}

// A table that holds a table, a heading or a code block lays out a page, and is not data.
bool holds_only_data(const GumboNode& table) {
  bool data = true;
  const auto enter = [&](const GumboNode& node) {
    const GumboElement* element = element_of(node);
    if (element != nullptr && &node != &table &&
        (element->tag == GUMBO_TAG_TABLE || element->tag == GUMBO_TAG_PRE ||
         (element->tag >= GUMBO_TAG_H1 && element->tag <= GUMBO_TAG_H3))) {
      data = false;
    }
    return data;
  };
  walk_html(table, enter, [] {});
  return data;
}

std::string absolute_link(std::string_view link, std::string_view base) {
  return base.size() > max_base_url ? std::string(link) : resolve_link(base, link);
}

// Space, line breaks and opening marks wait for the next word, so that empty elements leave none.
class PageWriter {
 public:
  explicit PageWriter(std::string_view base_url) : base_url_(base_url) {}

  bool enter(const GumboNode& node) {
    const GumboElement* element = element_of(node);
    if (element == nullptr) {
      words(text_of(node));
      return false;
    }
    if (element->tag == GUMBO_TAG_PRE) {
      code_block(node);
      return false;
    }
    Scope scope{
        .tag = element->tag, .margin = margin_.size(), .marks = marks_.size(), .closing = ""};
    if (!open_table_part(node, scope) && !open_block(*element, scope)) open_inline(*element, scope);
    add_breaks(scope.breaks);
    scope.written = text_.size();
    scopes_.push_back(std::move(scope));
    return true;
  }

  void leave() {
    const Scope scope = std::move(scopes_.back());
    scopes_.pop_back();
    if (text_.size() > scope.written) {
      text_ += scope.closing;
    } else {
      marks_.resize(std::min(marks_.size(), scope.marks));
    }
    if (scope.is_flat) --flat_;
    if (scope.tag == GUMBO_TAG_LI) bullet_.clear();
    if (is_one_of(scope.tag, list_tags)) list_numbers_.pop_back();
    if (scope.tag == GUMBO_TAG_TABLE) in_data_table_ = false;
    if (scope.tag == GUMBO_TAG_TR && in_data_table_) end_row();
    margin_.resize(scope.margin);
    add_breaks(scope.breaks);
  }

  void words(std::string_view text) {
    while (!text.empty()) {
      const std::size_t length = std::min(text.find_first_of(html_spaces), text.size());
      if (length > 0) put(text.substr(0, length));
      if (length < text.size()) space_ = true;
      text.remove_prefix(std::min(length + 1, text.size()));
    }
  }

  std::string take() { return std::move(text_); }

 private:
  struct Scope {
    GumboTag tag;
    std::size_t margin;  // These three are sizes to compare with or go back to.
    std::size_t marks;
    std::size_t written = 0;
    std::string closing;
    int breaks = 0;        // Before and after it.
    bool is_flat = false;  // All in it goes on one line.
  };

  void put(std::string_view text) {
    if (text_.empty() || breaks_ > 0) {
      if (!text_.empty()) text_.append(static_cast<std::size_t>(breaks_), '\n');
      text_.append(margin_, 0, margin_.size() - std::min(margin_.size(), bullet_.size()));
      text_ += std::exchange(bullet_, "");
    } else if (space_) {
      text_ += ' ';
    }
    text_.append(marks_).append(text);
    marks_.clear();
    breaks_ = 0;
    space_ = false;
  }

  void add_breaks(int count) {
    if (count > 0) space_ = true;
    // The first block of a list item stays beside its bullet.
    if (flat_ == 0 && (bullet_.empty() || breaks_ == 0)) breaks_ = std::max(breaks_, count);
  }

  void indent(std::string_view by) {
    if (margin_.size() < max_margin) margin_ += by;
  }

  void flatten(Scope& scope) {
    add_breaks(scope.breaks);
    scope.is_flat = true;
    ++flat_;
  }

  void code_block(const GumboNode& pre) {
    std::string code;
    const auto gather = [&](const GumboNode& node) {
      const GumboElement* element = element_of(node);
      const GumboTag tag = element != nullptr ? element->tag : GUMBO_TAG_UNKNOWN;
      const bool starts_line = tag == GUMBO_TAG_DIV && !code.empty() && !code.ends_with('\n');
      code += tag == GUMBO_TAG_BR || starts_line ? "\n" : text_of(node);
      return true;
    };
    walk_html(pre, gather, [] {});
    code.resize(code.find_last_not_of(html_spaces) + 1);
    if (code.empty()) return;
    std::size_t ticks = 3;
    for (std::size_t run = 0; const char byte : code) {
      run = byte == '`' ? run + 1 : 0;
      ticks = std::max(ticks, run + 1);
    }
    add_breaks(2);
    put(replace_all(format("{0}\n{1}\n{0}", std::string(ticks, '`'), code), "\n", '\n' + margin_));
    add_breaks(2);
  }

  bool open_table_part(const GumboNode& node, Scope& scope) {
    if (scope.tag == GUMBO_TAG_TABLE) {
      in_data_table_ = holds_only_data(node);
      rows_ = 0;
    }
    if (!in_data_table_ || (scope.tag != GUMBO_TAG_TD && scope.tag != GUMBO_TAG_TH)) return false;
    space_ = true;
    put("|");
    space_ = true;
    ++cells_;
    flatten(scope);
    return true;
  }

  void end_row() {
    if (cells_ == 0) return;
    text_ += " |";
    if (rows_++ == 0) {
      add_breaks(1);
      put("|");
      for (; cells_ > 0; --cells_) text_ += " --- |";
    }
    cells_ = 0;
  }

  bool open_block(const GumboElement& element, Scope& scope) {
    const GumboTag tag = element.tag;
    if (tag >= GUMBO_TAG_H1 && tag <= GUMBO_TAG_H6) {
      if (flat_ == 0) marks_ += std::string(tag - GUMBO_TAG_H1 + 1U, '#') + ' ';
      scope.breaks = 2;
      flatten(scope);
    } else if (is_one_of(tag, list_tags)) {
      scope.breaks = list_numbers_.empty() ? 2 : 1;
      const auto start =
          std::strtol(std::string(attribute_of(element, "start")).c_str(), nullptr, 10);
      list_numbers_.push_back(tag == GUMBO_TAG_OL ? std::clamp(start, 1L, 1'000'000L) : 0);
    } else if (tag == GUMBO_TAG_LI) {
      scope.breaks = 1;
      if (flat_ > 0) return true;
      const bool numbered = !list_numbers_.empty() && list_numbers_.back() > 0;
      bullet_ = numbered ? format("{}. ", list_numbers_.back()++) : "- ";
      indent(std::string(bullet_.size(), ' '));
    } else if (tag == GUMBO_TAG_BLOCKQUOTE) {
      scope.breaks = 2;
      if (bullet_.empty()) indent("> ");
    } else if (is_one_of(tag, paragraph_tags)) {
      scope.breaks = 2;
      if (tag == GUMBO_TAG_TITLE) marks_ += "Title: ";
    } else if (is_one_of(tag, line_tags) || tag == GUMBO_TAG_BR) {
      scope.breaks = 1;
    }
    return scope.breaks > 0;
  }

  void open_inline(const GumboElement& element, Scope& scope) {
    if (element.tag == GUMBO_TAG_A) {
      open_link(element, scope);
    } else if (element.tag == GUMBO_TAG_BASE) {
      base_url_ = absolute_link(attribute_of(element, "href"), base_url_);
    } else if (const std::string_view alt = attribute_of(element, "alt");
               element.tag == GUMBO_TAG_IMG && alt.find_first_not_of(html_spaces) < alt.size()) {
      words(format("[image: {}]", alt));
    }
    for (const auto& [tag, mark] : inline_marks) {
      if (tag != element.tag) continue;
      marks_ += mark;
      scope.closing = mark;
    }
  }

  void open_link(const GumboElement& element, Scope& scope) {
    std::string link(attribute_of(element, "href"));
    link.erase(link.find_last_not_of(html_spaces) + 1)
        .erase(0, link.find_first_not_of(html_spaces));
    std::erase_if(link, [](char byte) { return byte != ' ' && html_spaces.contains(byte); });
    const std::string start = ascii_lower(std::string_view(link).substr(0, 11));
    if (link.empty() || link[0] == '#' || start == "javascript:" || start.starts_with("data:"))
      return;
    marks_ += '[';
    scope.closing = format("]({})", replace_all(absolute_link(link, base_url_), " ", "%20"));
  }

  std::string base_url_;
  std::string text_;
  std::vector<Scope> scopes_;
  std::string margin_;
  std::string bullet_;
  std::string marks_;
  int breaks_ = 0;
  bool space_ = false;
  std::size_t flat_ = 0;
  std::vector<long> list_numbers_;  // The next of each open list; 0 for bullets.
  bool in_data_table_ = false;
  std::size_t rows_ = 0;
  std::size_t cells_ = 0;
};

std::string without_tags(std::string_view html) {
  const std::string lowered = ascii_lower(html);
  PageWriter writer("");
  writer.words("[The markup is too tangled to lay out. This is its text, hidden parts included.] ");
  for (std::size_t at = 0; at < html.size();) {
    std::size_t tag = std::min(html.find('<', at), html.size());
    writer.words(html.substr(at, tag - at));
    writer.words(" ");
    const std::string_view rest = std::string_view(lowered).substr(tag);
    if (rest.starts_with("<script")) tag = lowered.find("</script", tag);
    if (rest.starts_with("<style")) tag = lowered.find("</style", tag);
    at = std::min(html.find('>', tag), html.size()) + 1;
  }
  return writer.take();
}

// The exit status of the fork that writes it to `output`.
int lay_out_page(std::string_view html, std::string_view base_url, int output) {
  close(STDERR_FILENO);
  std::ignore = std::signal(SIGABRT, _exit);  // No core dump.
  HtmlArena arena(html.size());
  const GumboNode* root = arena.parse(html);
  if (root == nullptr) return 1;
  PageWriter writer(base_url);
  walk_html(
      *root, [&](const GumboNode& node) { return writer.enter(node); }, [&] { writer.leave(); });
  return write_all(output, writer.take()) ? 0 : 1;
}

}  // namespace

std::string html_text(std::string_view utf8_html, std::string_view base_url) {
  if (utf8_html.starts_with("\uFEFF")) utf8_html.remove_prefix(3);
  if (utf8_html.empty()) return "";
  auto pipe = make_pipe();
  const pid_t child = pipe ? fork() : -1;
  if (child < 0) return without_tags(utf8_html);
  if (child == 0) _exit(lay_out_page(utf8_html, base_url, pipe->write.get()));
  pipe->write = Fd();
  std::string text = read_to_end(pipe->read.get());
  int status = 1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) return without_tags(utf8_html);
  return text;
}

}  // namespace toolgate::tools
