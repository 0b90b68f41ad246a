#include "compute/foreign/spirv/origins.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

bool is_handle(const Module& module, Id type) {
  return module[type].is_in(OpTypeImage, OpTypeSampledImage);
}

bool is_local(const Module& module, const Instruction& it) {
  const Instruction& type = module[it.type];
  return (it.op == OpVariable || it.op == OpFunctionParameter) && type.op == OpTypePointer &&
         type[0] == StorageClassFunction && !is_handle(module, type[1]);
}

Origins::Origins(const Module& module) : module_(module) {
  for (const Instruction& it : module.declarations) {
    if (it.op == OpVariable &&
        (it[0] == StorageClassUniformConstant || !is_handle(module, module.pointee(it.id))))
      origins_[it.id] = {it.id};
  }
  for (const Instruction& it : module.code) {
    if (it.type == 0 || (module[it.type].op != OpTypePointer && !is_handle(module, it.type)))
      continue;
    Origin origin{it.id};
    if (!is_local(module, it)) {
      const bool follows = it.is_chain() || it.op == OpCopyObject || it.op == OpImage ||
                           it.op == OpSampledImage ||
                           (it.op == OpLoad && is_handle(module, it.type));
      origin = (*this)[follows ? it[0] : 0];
    }
    if (it.is_chain())
      origin.indices.insert(origin.indices.end(), it.operands.begin() + 1, it.operands.end());
    if (it.op == OpSampledImage) origin.sampler = (*this)[it[1]].variable;
    origins_[it.id] = std::move(origin);
  }
}

const Origin& Origins::operator[](Id value) const {
  if (const auto found = origins_.find(value); found != origins_.end()) return found->second;
  module_.refuse("a pointer or a texture that is chosen as it runs",
                 "choose an index, or branch around each access.");
}

}  // namespace lanewise::detail::foreign::spirv
