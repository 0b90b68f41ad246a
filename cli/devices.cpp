// `lanewise devices`.
#include <fmt/format.h>

#include <algorithm>

#include "commands.hpp"
#include "core/report.hpp"
#include "lanewise/platform/device.hpp"

namespace lanewise::cli {
namespace {

std::string json_text(const std::string& text) {
  std::string result = "\"";
  for (const char letter : text) {
    const bool plain = static_cast<unsigned char>(letter) >= ' ' && letter != '"' && letter != '\\';
    result += plain ? std::string(1, letter) : fmt::format("\\u{:04x}", static_cast<int>(letter));
  }
  return result + '"';
}

/// The types that it has, each as `spell` writes its name.
template <class Spell>
std::string types_of(const DeviceInfo& info, const Spell& spell) {
  std::string list;
  for (int k = 0; k < detail::dtype_count; ++k) {
    const auto type = static_cast<DType>(k);
    if (std::ranges::count(info.missing_types, type) == 0)
      list += (list.empty() ? "" : ", ") + spell(to_string(type));
  }
  return list;
}

std::string as_object(const DeviceInfo& info) {
  const std::string start =
      fmt::format(R"({{"name": {}, "description": {}, "available": {})", json_text(info.name),
                  json_text(info.description), info.available);
  if (!info.available)
    return fmt::format(R"({}, "reason": {}, "fix": {}}})", start, json_text(info.reason),
                       json_text(info.fix));
  const DeviceLimits& limits = info.limits;
  return fmt::format(
      R"({}, "is_gpu": {}, "types": [{}], "limits": {{"memory_bytes": {}, "buffer_bytes": {}, )"
      R"("shared_bytes": {}, "local_bytes": {}, "group_lanes": {}, "subgroup_size": {}}}}})",
      start, info.is_gpu, types_of(info, json_text), limits.memory_bytes, limits.buffer_bytes,
      limits.shared_bytes, limits.local_bytes, limits.group_lanes, limits.subgroup_size);
}

void print_text(const DeviceInfo& info) {
  if (!info.available) {
    fmt::print("{}: not available: {}\n  Fix: {}\n", info.name, info.reason, info.fix);
    return;
  }
  const DeviceLimits& limits = info.limits;
  const auto row = [](const char* name, const auto& value) {
    fmt::print("  {:<16}{}\n", name, value);
  };
  fmt::print("{}: {}{}\n", info.name, info.description, info.is_gpu ? ", a GPU" : "");
  if (limits.memory_bytes != 0) row("memory", detail::describe_bytes(limits.memory_bytes));
  row("largest buffer", detail::describe_bytes(limits.buffer_bytes));
  row("shared arrays", detail::describe_bytes(limits.shared_bytes));
  row("local arrays", detail::describe_bytes(limits.local_bytes));
  row("group", fmt::format("up to {} lanes", limits.group_lanes));
  row("subgroup",
      limits.subgroup_size != 0 ? fmt::format("up to {} lanes", limits.subgroup_size) : "none");
  row("types", types_of(info, [](const std::string& name) { return name; }));
}

}  // namespace

void list_devices(bool as_json) {
  const std::vector<DeviceInfo> all = devices();
  if (!as_json) {
    std::ranges::for_each(all, print_text);
    return;
  }
  for (const DeviceInfo& info : all)
    fmt::print("{}\n  {}", &info == all.data() ? "[" : ",", as_object(info));
  fmt::print("\n]\n");
}

}  // namespace lanewise::cli
