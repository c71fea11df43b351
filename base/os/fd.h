// An owned file descriptor.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace toolgate::inline base {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(other.release()) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Fd();

  static Fd duplicate(int number);

  // The path by which this process reaches its file.
  std::string way() const;
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};

Result<Pipe> make_pipe();

// For a child's standard streams.
struct StandardPipes {
  Pipe input;
  Pipe output;
  Pipe errors;

  std::array<int, 3> childs_ends() const {
    return {input.read.get(), output.write.get(), errors.write.get()};
  }
};

Result<StandardPipes> make_standard_pipes();

// A file in memory, for a command's standard input.
Result<Fd> input_with(std::string_view text);

// Like openat2, which glibc lacks. It closes on exec.
Fd open_resolving(int folder, const std::string& path, std::uint64_t flags, std::uint64_t resolve,
                  std::uint64_t mode = 0);

bool are_same_file(int a, int b);

// For descriptors that block. On failure errno says why.
bool write_all(int fd, std::string_view bytes);
// It stops once it has more than `limit` bytes.
std::string read_to_end(int fd, std::size_t limit = std::string::npos);

}  // namespace toolgate::inline base
