#include "core/system.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <mutex>

namespace lanewise::detail::os {
namespace {

constexpr const char* unique_ending = "XXXXXX";

void* map_with(std::size_t bytes, int flags) {
  return mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

// POSIX lets a program outlive `abort` if its handler for SIGABRT does not return.
thread_local sigjmp_buf* way_back = nullptr;
struct sigaction earlier_action;

void on_abort(int signal) {
  if (way_back != nullptr) siglongjmp(*way_back, 1);
  sigaction(signal, &earlier_action, nullptr);
  raise(signal);
}

void install_abort_handler() {
  struct sigaction action{};
  action.sa_handler = on_abort;
  action.sa_flags = SA_NODEFER;  // So no mask needs saving, which would take a system call.
  sigaction(SIGABRT, &action, &earlier_action);
}

}  // namespace

std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGE_SIZE)); }

std::uint64_t physical_memory_bytes() {
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * page_bytes();
}

std::byte* map_pages(std::size_t bytes, std::size_t alignment) {
  std::size_t mapped = bytes + alignment;
  void* aligned = map_with(mapped, 0);
  if (aligned == MAP_FAILED) return nullptr;
  auto* const first = static_cast<std::byte*>(aligned);
  if (alignment == 0) return first;
  auto* const start = static_cast<std::byte*>(std::align(alignment, bytes, aligned, mapped));
  if (start != first) munmap(first, start - first);
  munmap(start + bytes, mapped - bytes);
  return start;
}

void unmap_pages(std::byte* start, std::size_t bytes) { munmap(start, bytes); }

bool can_map_pages(std::size_t bytes) {
  void* const start = map_with(bytes, MAP_NORESERVE);
  return start != MAP_FAILED && munmap(start, bytes) == 0;
}

bool make_executable(std::byte* start, std::size_t bytes) {
  return mprotect(start, bytes, PROT_READ | PROT_EXEC) == 0;
}

void prefer_huge_pages(void* start, std::size_t bytes) { madvise(start, bytes, MADV_HUGEPAGE); }

std::size_t untouched_bytes(std::byte* start, std::size_t bytes) {
  std::array<unsigned char, 4096> resident;
  const std::size_t page = page_bytes();
  std::size_t pages = 0;
  for (std::size_t done = 0; done < bytes; done += resident.size() * page) {
    const std::size_t part = std::min(resident.size() * page, bytes - done);
    if (mincore(start + done, part, resident.data()) != 0) break;
    pages += std::count_if(resident.begin(), resident.begin() + part / page,
                           [](unsigned char flags) { return (flags & 1) == 0; });
  }
  return pages * page;
}

void trim_heap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

bool may_read_at(std::uint64_t address) {
  // The system copies from the address, and reports a failure in place of a signal.
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return true;
  const bool is_bad =
      write(ends[1], reinterpret_cast<const void*>(address), 1) < 0 && errno == EFAULT;
  close(ends[0]);
  close(ends[1]);
  return !is_bad;
}

int allowed_cores() {
  cpu_set_t mask;
  return sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 0;
}

Stack own_stack() {
  Stack stack;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return stack;
  void* bottom = nullptr;
  pthread_attr_getstack(&attributes, &bottom, &stack.bytes);
  pthread_attr_destroy(&attributes);
  stack.bottom = reinterpret_cast<std::uintptr_t>(bottom);
  return stack;
}

bool run_on_thread(std::size_t stack_bytes, const std::function<void()>& work) {
  using Work = std::function<void()>;
  const auto start = [](void* address) -> void* {
    (*static_cast<Work*>(address))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_t thread;
  const int failed = pthread_create(&thread, &attributes, start, const_cast<Work*>(&work));
  pthread_attr_destroy(&attributes);
  if (failed == 0) pthread_join(thread, nullptr);
  return failed == 0;
}

bool at_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  return pthread_atfork(before, in_parent, in_child) == 0;
}

int run_script(const char* script, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"sh", "-c", script});
  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  pid_t child = 0;
  if (const int error = posix_spawn(&child, "/bin/sh", nullptr, nullptr, words.data(), environ))
    return error;
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return 0;
}

bool survives_abort(const std::function<void()>& work) {
  static std::once_flag installed;
  std::call_once(installed, install_abort_handler);
  sigjmp_buf here;
  if (sigsetjmp(here, 0) != 0) {
    way_back = nullptr;
    return false;
  }
  way_back = &here;
  work();
  way_back = nullptr;
  return true;
}

void* open_library(const std::string& name, std::string& error) {
  void* const library = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) error = dlerror();
  return library;
}

void* find_symbol(void* library, const char* name) {
  // The loader searches where its caller can see, so this must not become a jump.
  void* const volatile address = dlsym(library != nullptr ? library : RTLD_DEFAULT, name);
  return address;
}

std::string library_holding(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 ? info.dli_fname : "";
}

void keep_libraries_loaded() {
  // Opening one during the walk would take the loader's locks in the wrong order.
  std::vector<std::string> names;
  const auto note = [](dl_phdr_info* library, std::size_t, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(note, &names);
  for (const std::string& name : names)
    dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

std::FILE* open_file(const std::string& path, const char* mode) {
  return std::fopen(path.c_str(), (std::string(mode) + 'e').c_str());
}

std::int64_t size_of_file(std::FILE* file) {
  struct stat status{};
  return fstat(fileno(file), &status) == 0 ? status.st_size : -1;
}

bool flush_to_disk(std::FILE* file) { return fsync(fileno(file)) == 0; }

bool may_write(const std::string& path) { return access(path.c_str(), W_OK) == 0; }

bool make_private_folder(std::string& path) {
  return mkdtemp(path.append(unique_ending).data()) != nullptr;
}

bool write_private_file(std::string& path, const std::string& contents) {
  const int file = mkstemp(path.append(unique_ending).data());
  if (file < 0) return false;
  const bool is_whole = write(file, contents.data(), contents.size()) == std::ssize(contents);
  if (close(file) == 0 && is_whole) return true;
  unlink(path.c_str());
  return false;
}

}  // namespace lanewise::detail::os
