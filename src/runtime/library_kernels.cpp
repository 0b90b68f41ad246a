#include "runtime/library_kernels.hpp"

#include <unordered_map>

#include "core/float_mode.hpp"
#include "core/report.hpp"

namespace lanewise::detail {
namespace {

/// Past this many, all are forgotten; their code stays in the devices' caches for a while longer.
constexpr std::size_t most_kernels = 2048;

ir::Instr access(ir::Builder& out, Op op, int array, const std::vector<ir::Value>& indices,
                 int field) {
  ir::Site site{.file = "lanewise", .array = array, .fix = out.program().sites[0].fix};
  for (const ir::Value index : indices) site.types.push_back(out.at(index).type());
  return {.op = op,
          .type = out.program().arrays[array].element.fields[field].type,
          .args = indices,
          .array = array,
          .field = field,
          .site = out.add_site(site)};
}

}  // namespace

std::shared_ptr<KernelState> library_kernel(const std::string& key, const char* name,
                                            const std::function<void(ir::Builder&)>& build) {
  static auto& mutex = *new std::mutex;
  static auto& kernels = *new std::unordered_map<std::string, std::shared_ptr<KernelState>>;
  const std::lock_guard lock(mutex);
  static std::string& full_key = *new std::string;  // Kept, so that a lookup allocates nothing.
  full_key.assign(name).append(key);
  if (const auto found = kernels.find(full_key); found != kernels.end()) return found->second;
  if (kernels.size() >= most_kernels) kernels.clear();
  const DefaultFloatMode mode;
  ir::Interface kernel;
  kernel.name = name;
  kernel.sites = {{"lanewise", 0}};
  kernel.bounds = Bounds::unchecked;
  kernel.is_users = false;
  ir::Builder out(kernel);
  build(out);
  std::shared_ptr<KernelState> built = std::make_shared<KernelState>(out.finish());
  return kernels[full_key] = built;
}

int add_parameter(ir::Builder& out, Role role, const ElementType& element, int rank) {
  return out.add_array({.name = fmt::format("argument {}", ++out.program().parameter_count),
                        .role = role,
                        .element = element,
                        .rank = rank});
}

ir::Expr emit_load(ir::Builder& out, int array, const std::vector<ir::Value>& indices) {
  return out.emit(access(out, Op::load, array, indices, 0));
}

ir::Expr emit_atomic(ir::Builder& out, Atomic kind, int array,
                     const std::vector<ir::Value>& indices, ir::Value value) {
  ir::Instr update = access(out, Op::atomic, array, indices, 0);
  update.args.insert(update.args.end(), {value, value});
  update.bits = static_cast<Bits>(kind);
  return out.emit(std::move(update));
}

void emit_store(ir::Builder& out, int array, const std::vector<ir::Value>& indices, ir::Value value,
                int field) {
  ir::Instr store = access(out, Op::store, array, indices, field);
  store.args.push_back(value);
  out.emit(std::move(store));
}

}  // namespace lanewise::detail
