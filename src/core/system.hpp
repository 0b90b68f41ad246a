// Every call to the operating system that the C++ standard library does not cover. `system.cpp`
// makes them for Linux, and tools/check_layers.py keeps the system's headers out of all other
// files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

namespace lanewise::detail::os {

// Memory.

std::size_t page_bytes();
std::uint64_t physical_memory_bytes();
/// Zeros that can be read and written, or null. They start on a multiple of `alignment`, which is 0
/// or whole pages.
std::byte* map_pages(std::size_t bytes, std::size_t alignment = 0);
void unmap_pages(std::byte* start, std::size_t bytes);
/// Whether so many could be mapped now, if they stayed untouched.
bool can_map_pages(std::size_t bytes);
/// Makes them executable and read-only, and returns whether that was allowed.
bool make_executable(std::byte* start, std::size_t bytes);
void prefer_huge_pages(void* start, std::size_t bytes);
/// Of mapped pages: those that take no memory yet.
std::size_t untouched_bytes(std::byte* start, std::size_t bytes);
/// Gives the heap's free memory back to the system.
void trim_heap();
/// False only if reading the byte at this address is sure to end the process.
bool may_read_at(std::uint64_t address);

// Threads and processes.

/// Those in the affinity mask, or 0 if that is not known.
int allowed_cores();

struct Stack {
  std::uintptr_t bottom = 0;
  std::size_t bytes = 0;  // 0 if it is not known.
};
Stack own_stack();
/// Calls `work`, which must not throw, on a new thread, and waits. False if none could be started.
bool run_on_thread(std::size_t stack_bytes, const std::function<void()>& work);

/// Has these called around each fork. Any may be null.
bool at_fork(void (*before)(), void (*in_parent)(), void (*in_child)());
/// Runs a script of the shell's, whose `$0` is the first argument, and waits. Gives 0, or the
/// `errno` for which it could not be started.
int run_script(const char* script, std::vector<std::string> arguments);
/// Calls `work`, and returns false if that calls `abort` on this thread. Any other abort goes to
/// the handler that was there before.
bool survives_abort(const std::function<void()>& work);

// Shared libraries.

/// Null if it cannot be loaded, and then `error` says why. Its symbols stay private.
void* open_library(const std::string& name, std::string& error);
/// Null if there is none. Without a library, it searches those that this one can see.
void* find_symbol(void* library, const char* name);
/// The path of the library that holds an address, or "".
std::string library_holding(const void* address);
/// Makes every library that is loaded now stay so, whoever closes it.
void keep_libraries_loaded();

// Files. After a failure, `errno` says why.

/// As `fopen`, for a file that child processes do not inherit.
std::FILE* open_file(const std::string& path, const char* mode);
/// Negative for a failure.
std::int64_t size_of_file(std::FILE* file);
bool flush_to_disk(std::FILE* file);
bool may_write(const std::string& path);
/// These two add a unique ending to `path`, and make something there that only this user can read.
bool make_private_folder(std::string& path);
bool write_private_file(std::string& path, const std::string& contents);

}  // namespace lanewise::detail::os
