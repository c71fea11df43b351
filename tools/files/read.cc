// The tool `read`: a page of numbered lines, or an image.
#include <algorithm>
#include <cerrno>
#include <limits>

#include "base/digest.h"
#include "mcp/tool_result.h"
#include "rpc/reply.h"
#include "tools/files/bodies.h"
#include "tools/files/file_access.h"
#include "tools/files/file_text.h"

namespace toolgate::tools {
namespace {

constexpr std::size_t page_lines = 2000;
constexpr std::size_t page_bytes = 50'000;
constexpr std::size_t max_counted_bytes = 4'000'000;  // Past it, lines are not totalled.
constexpr std::size_t max_image_bytes = 3'750'000;    // 5 MB in base64, which models still take.

// Goes through a file's lines in fixed memory.
class LineStream {
 public:
  explicit LineStream(int fd) : fd_(fd) {
    refill();
    rest_ = without_bom(rest_);
  }

  std::string_view buffered() const { return rest_; }
  int error() const { return error_; }
  bool at_end() { return rest_.empty() && !refill(); }

  // Returns how many lines there were to skip.
  std::size_t skip(std::size_t count) {
    std::size_t skipped = 0;
    for (; skipped < count && !at_end(); ++skipped) {
      while (!take_whole_line(rest_).ends_with('\n') && refill()) continue;
    }
    return skipped;
  }

  std::string take_numbered(std::size_t number) {
    std::string start;
    std::size_t length = 0;
    std::string last;  // The last two bytes, since a CRLF may straddle two reads.
    while (!last.ends_with('\n') && !at_end()) {
      const std::string_view piece = take_whole_line(rest_);
      start += piece.substr(0, gate::shown_line_bytes + 1 - start.size());
      length += piece.size();
      last += piece.substr(piece.size() - std::min<std::size_t>(piece.size(), 2));
      if (last.size() > 2) last.erase(0, last.size() - 2);
    }
    length -= last.size() - without_ending(last).size();
    return numbered_line(number, std::string_view(start).substr(0, length), length);
  }

 private:
  bool refill() {
    const auto bytes = read_at(fd_, offset_, buffer_);
    if (!bytes) error_ = errno;
    rest_ = bytes.value_or("");
    offset_ += rest_.size();
    return !rest_.empty();
  }

  int fd_;
  int error_ = 0;
  std::size_t offset_ = 0;
  std::string buffer_ = std::string(65536, '\0');
  std::string_view rest_;
};

std::string_view image_type(std::string_view start) {
  if (start.starts_with("\x89PNG\r\n\x1A\n")) return "image/png";
  if (start.starts_with("\xFF\xD8\xFF")) return "image/jpeg";
  // The other signatures are letters, with which a text may start too.
  if (!start.contains('\0')) return "";
  if (start.starts_with("GIF87a") || start.starts_with("GIF89a")) return "image/gif";
  const bool webp = start.size() > 12 && start.starts_with("RIFF") && start.substr(8, 4) == "WEBP";
  return webp ? "image/webp" : "";
}

Result<std::string> image_result(const FileCall& call, const OpenedFile& file,
                                 std::string_view type) {
  if (file.size() > max_image_bytes) {
    return fail("{} is an image of {} bytes, and the limit is {}. Read a smaller copy of it.",
                shown_path(call, call.path), file.size(), max_image_bytes);
  }
  const auto bytes = read_start(file, max_image_bytes);
  if (!bytes) return file_failure(call, "read");
  JsonObject image;
  image.string("type", "image").string("mimeType", type).string("data", base64(*bytes));
  return JsonObject().raw("content", json_array({image.take()})).take();
}

// JSON may spell a whole number as 2.0 or 1e30.
std::size_t line_argument(Json value, std::size_t otherwise) {
  const auto number = value.number();
  return number ? static_cast<std::size_t>(std::clamp(*number, 1.0, 1e18)) : otherwise;
}

}  // namespace

Result<std::string> read_tool(const FileCall& call) {
  const auto file = open_as_file(call);
  TOOLGATE_CHECK(file);
  const std::string path = shown_path(call, call.path);
  LineStream lines(file->fd.get());
  if (const auto type = image_type(lines.buffered()); !type.empty()) {
    return image_result(call, *file, type);
  }
  if (const auto foreign = foreign_format(lines.buffered()); !foreign.empty()) {
    return fail("{} ({}) is {}. Only UTF-8 text and PNG, JPEG, GIF or WebP images can be shown.",
                path, count_of(file->size(), "byte"), foreign);
  }

  const std::size_t first = line_argument(call.arguments["offset"], 1);
  const std::size_t limit = line_argument(call.arguments["limit"], page_lines);
  std::size_t last = lines.skip(first - 1);
  std::string page;
  while (last + 1 < first + limit && page.size() < page_bytes && !lines.at_end()) {
    page += lines.take_numbered(++last);
  }
  if (!lines.at_end()) {
    const std::string whole =
        file->size() > max_counted_bytes
            ? format("a file of {} bytes", file->size())
            : std::to_string(last + lines.skip(std::numeric_limits<std::size_t>::max()));
    page += format("[Lines {}-{} of {}. For more, call read with offset={}.]", first, last, whole,
                   last + 1);
  }
  if (lines.error() != 0) {
    errno = lines.error();
    return file_failure(call, "read");
  }
  if (last == 0) return mcp::tool_text(format("[{} is empty.]", path));
  if (page.empty()) {
    return fail("{} has only {}. Give an offset of at most {}.", path, count_of(last, "line"),
                last);
  }
  return mcp::tool_text(noting_lost_bytes(std::move(page)));
}

}  // namespace toolgate::tools
