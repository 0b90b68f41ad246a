// The list of what runs is closed, since naga ignores some of what it does not know.
#include <algorithm>

#include "compute/foreign/spirv/passes.hpp"
#include "compute/foreign/spirv/tools.hpp"
#include "core/report.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

namespace {

constexpr std::pair<Op, Op> known[] = {
    {OpUndef, OpUndef},
    {OpExtInst, OpExtInst},
    {OpTypeVoid, OpTypeStruct},
    {OpTypePointer, OpTypeFunction},
    {OpConstantTrue, OpConstantComposite},
    {OpConstantNull, OpConstantNull},
    {OpFunction, OpVariable},
    {OpLoad, OpCopyMemory},
    {OpAccessChain, OpInBoundsAccessChain},
    {OpArrayLength, OpArrayLength},
    {OpVectorExtractDynamic, OpSampledImage},
    {OpImageSampleExplicitLod, OpImageSampleExplicitLod},
    {OpImageSampleProjExplicitLod, OpImageSampleProjExplicitLod},
    {OpImageFetch, OpImageGather},
    {OpImageRead, OpImage},
    {OpImageQuerySizeLod, OpImageQuerySize},
    {OpImageQueryLevels, OpImageQueryLevels},
    {OpConvertFToU, OpQuantizeToF16},
    {OpBitcast, OpIsInf},
    {OpLogicalEqual, OpBitCount},
    {OpControlBarrier, OpAtomicCompareExchange},
    {OpAtomicIIncrement, OpSwitch},
    {OpReturn, OpUnreachable},
    {OpGroupNonUniformElect, OpGroupNonUniformQuadSwap},
    {OpCopyLogical, OpCopyLogical},
    {OpAtomicFMinEXT, OpAtomicFMaxEXT},
    {OpAtomicFAddEXT, OpAtomicFAddEXT},
};

void check_image(const Module& module, const Instruction& type) {
  if (type[4] != 0) module.refuse("a multisampled texture", "put the samples in layers.");
  if (type[3] != 0 && type[1] == Dim1D)
    module.refuse("a texture of one axis with layers", "use a texture of two axes.");
  if (type[1] > DimCube && type[1] != DimBuffer)
    module.refuse("a rectangle texture or an attachment", "use a texture of two axes.");
  if (size_of(module.scalar(type[0])) != 4)
    module.refuse("a texture that is not read as 32-bit numbers", "use a storage buffer.");
}

void check_instruction(const Module& module, const Instruction& it) {
  const bool is_pointer = it.op == OpTypePointer || it.op == OpTypeForwardPointer;
  if (is_pointer && it[it.op == OpTypePointer ? 0 : 1] == StorageClassPhysicalStorageBuffer)
    module.refuse("the address of a buffer", "bind the buffer, and pass an index into it.");
  if (it.op == OpTypeImage) check_image(module, it);
  if (it.op == OpTypeStruct && it.operands.empty())
    module.refuse("a struct without members", "give it a member.");
  if (it.op == OpTypeFloat && it.operands.size() > 1)
    module.refuse("a float in another encoding", "use float16_t, float or double.");
  if (it.op == OpTypeVector && it[1] > 4) module.refuse("a long vector", "use an array.");
  if (module.decoration(it.id, DecorationFPRoundingMode))
    module.refuse("a conversion with a rounding mode", "leave the mode out.");
  if (std::ranges::any_of(known, [&](auto range) { return it.is_in(range.first, range.second); }))
    return;
  if (it.op == OpImageTexelPointer)
    module.refuse("an atomic operation on a texture", "keep those values in a storage buffer.");
  if (it.is_in(OpImageSampleDrefImplicitLod, OpImageDrefGather))
    module.refuse("a sampler that compares depths", "read the texels, and compare them yourself.");
  module.refuse(name_of(it.op), "do without the feature that it belongs to.");
}

}  // namespace

void check_support(const Module& module) {
  for (const Instruction& it : module.preamble) {
    if (it.op == OpExtInstImport && it.text_at(0) != "GLSL.std.450")
      module.refuse("the instructions of " + it.text_at(0), "do without that extension.");
    if ((it.op == OpExecutionMode || it.op == OpExecutionModeId) &&
        it[1] != ExecutionModeLocalSize) {
      module.refuse(fmt::format("the execution mode {}", it[1]),
                    "state only the workgroup's size; rounding and denormals are the device's.");
    }
  }
  for (const Instruction& it : module.declarations) {
    check_instruction(module, it);
    if (it.op == OpVariable && it[0] > StorageClassPrivate && it[0] != StorageClassPushConstant &&
        it[0] != StorageClassStorageBuffer) {
      module.refuse(fmt::format("the storage class {}", it[0]), "use a storage buffer.");
    }
  }
  for (const Instruction& it : module.code) check_instruction(module, it);
}

}  // namespace lanewise::detail::foreign::spirv
