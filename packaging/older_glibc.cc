// What the program and its static libraries take from a glibc newer than 2.31, for a binary that
// starts on that one too.
#include <dlfcn.h>
#include <link.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <span>

namespace {

struct SoughtObject {
  ElfW(Addr) address = 0;
  void* frames = nullptr;
};

int look_in_object(dl_phdr_info* object, std::size_t /*size*/, void* data) {
  auto& sought = *static_cast<SoughtObject*>(data);
  bool holds = false;
  ElfW(Addr) frames = 0;
  for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const ElfW(Addr) start = object->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && sought.address - start < segment.p_memsz) holds = true;
    if (segment.p_type == PT_GNU_EH_FRAME) frames = start;
  }
  sought.frames = reinterpret_cast<void*>(frames);  // NOLINT(performance-no-int-to-ptr)
  return holds ? 1 : 0;
}

template <typename... Arguments>
int call_kernel(long number, Arguments... arguments) {
  return static_cast<int>(syscall(number, arguments...));
}

}  // namespace

// NOLINTBEGIN: the names and signatures are glibc's.
extern "C" {

char __libc_single_threaded = 0;

// The unwinder reads no other member.
int _dl_find_object(void* address, dl_find_object* found) noexcept {
  SoughtObject sought{reinterpret_cast<ElfW(Addr)>(address)};
  if (dl_iterate_phdr(look_in_object, &sought) == 0) return -1;
  *found = {};
  found->dlfo_eh_frame = sought.frames;
  return 0;
}

const char* sigabbrev_np(int number) noexcept {
  static constexpr std::array<const char*, 32> names{
      nullptr, "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1",
      "SEGV",  "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN",
      "TTOU",  "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"};
  return number > 0 && number < std::ssize(names) ? names[static_cast<std::size_t>(number)]
                                                  : nullptr;
}

int close_range(unsigned first, unsigned last, int flags) noexcept {
  return call_kernel(SYS_close_range, first, last, flags);
}

void closefrom(int first) noexcept {
  if (close_range(static_cast<unsigned>(first), ~0U, 0) == 0) return;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  for (int fd = first; static_cast<rlim_t>(fd) < files.rlim_max; ++fd) close(fd);
}

int fsopen(const char* type, unsigned flags) {
  return call_kernel(SYS_fsopen, type, flags);
}

int fsconfig(int fd, unsigned command, const char* key, const void* value, int more) {
  return call_kernel(SYS_fsconfig, fd, command, key, value, more);
}

int fsmount(int fd, unsigned flags, unsigned attributes) {
  return call_kernel(SYS_fsmount, fd, flags, attributes);
}

int open_tree(int folder, const char* path, unsigned flags) {
  return call_kernel(SYS_open_tree, folder, path, flags);
}

int move_mount(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
  return call_kernel(SYS_move_mount, from_folder, from, to_folder, to, flags);
}

int mount_setattr(int folder, const char* path, unsigned flags, void* attributes,
                  std::size_t size) {
  return call_kernel(SYS_mount_setattr, folder, path, flags, attributes, size);
}
}
// NOLINTEND
