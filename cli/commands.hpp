// What the `lanewise` command can do. Each prints its results, and throws if it fails.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace lanewise::cli {

/// An argument that is not in the form that its option asks for.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct RunRequest {
  std::string shader;
  std::vector<std::string> inputs, outputs, values, samplers, constants, defines, folders;
  std::string groups, block, entry, device;
  std::int64_t shared_bytes = 0;
};

void list_devices(bool as_json);
void run_shader(const RunRequest& request);
/// All devices, if none is named.
void measure_devices(const std::vector<std::string>& names);
void inspect_file(const std::string& path);
void describe_cache();
void clear_cache();

}  // namespace lanewise::cli
