// Decides which memory naga is given as declared and which as words, and rewrites each access.
#include <algorithm>
#include <list>
#include <unordered_set>

#include "compute/foreign/spirv/locks.hpp"
#include "compute/foreign/spirv/passes.hpp"
#include "compute/foreign/spirv/word_array.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

namespace {

/// The variables that view one buffer, or one piece of workgroup memory.
struct Region {
  std::vector<Id> variables;
  std::optional<Word> binding = {};
  bool writes = true;
  bool is_coherent = false;
  bool is_volatile = false;
  bool has_atomics = false;
  bool has_odd_atomics = false;
  bool needs_locks = false;      // If it is given as words.
  bool is_copied_whole = false;  // Whether a struct or an array in it is loaded or stored.
  std::optional<WordArray> words = {};
};

/// Drops the operands that naga cannot read, and returns their mask.
Word take_access(Instruction& it, std::size_t place) {
  const Word mask = it.operands.size() > place ? it[place] : 0;
  it.operands.resize(place);
  return mask;
}

void split_copies(Module& module) {
  Builder out(module);
  out.rewrite([&](const Instruction& it) -> std::optional<Id> {
    if (it.op != OpCopyMemory) return std::nullopt;
    const Word hints = MemoryAccessAlignedMask | MemoryAccessNontemporalMask;
    const bool is_plain =
        it.operands.size() == 2 || (it.operands.size() <= 4 && (it[2] & ~hints) == 0);
    const Word mask = is_plain ? MemoryAccessMaskNone : MemoryAccessVolatileMask;
    return out.emit(OpStore, 0,
                    {it[0], out.emit(OpLoad, module.pointee(it[1]), {it[1], mask}), mask});
  });
}

class Memory : public Builder {
 public:
  Memory(Module& its_module, const std::vector<Resource>& resources)
      : Builder(its_module),
        origins_(its_module),
        declared_(its_module, Layout::Rule::declared),
        spare_binding_(resources.size()) {
    for (Word k = 0; k < resources.size(); ++k) {
      const auto& [slot, variables, layers] = resources[k];
      if (slot.is_texture() || slot.kind == ForeignShader::Kind::sampler) continue;
      Region& region = regions_.emplace_back(Region{{}, k, slot.writes});
      for (const Id variable : variables) join(region, variable);
    }
    Region* blocks = nullptr;
    for (const Instruction& it : module.declarations) {
      if (it.op != OpVariable || it[0] != StorageClassWorkgroup) continue;
      const bool is_block = shares_blocks(module, it.id);
      Region& region = is_block && blocks != nullptr ? *blocks : regions_.emplace_back();
      if (is_block) blocks = &region;
      join(region, it.id);
    }
    for (const Instruction& it : module.code) {
      for (const std::size_t place : it.id_places) used_.insert(it[place]);
    }
    for (Instruction& it : module.code) survey(it);
    for (Region& region : regions_) settle(region);
  }

  Id spare() const { return spare_; }

  std::optional<Id> lower(Instruction& it) {
    if (origins_.derives(it) && !is_handle(module, it.type)) return 0;
    if (it.op == OpFunctionCall) {
      for (Id& argument : it.operands) {
        if (origins_.contains(argument)) argument = pointer_to(origins_[argument]);
      }
    }
    if (it.is_atomic()) return atomic(it);
    if (it.op != OpLoad && it.op != OpStore && it.op != OpArrayLength) return std::nullopt;
    const Origin& origin = origins_[it[0]];
    if (it.op == OpArrayLength) check_array_length(origin, it[1]);
    if (WordArray* const words = words_of(origin)) {
      if (it.op == OpLoad) return words->load(origin);
      if (it.op == OpArrayLength) return words->length(origin, it[1]);
      words->store(origin, it[1]);
      return 0;
    }
    it.operands[0] = pointer_to(origin);
    return std::nullopt;
  }

  /// naga refuses a buffer that is only written, and reads these from variables and not members.
  void restate_access() {
    std::erase_if(module.decorations, [&](const Instruction& it) {
      const Word kind = it[it.op == OpDecorate ? 1 : 2];
      return kind >= DecorationVolatile && kind <= DecorationNonReadable &&
             (it.op != OpDecorate || region_of_.contains(it[0]));
    });
    for (const auto& [variable, kind] : marks_)
      module.decorations.push_back({OpDecorate, 0, 0, {variable, kind}});
    module.reread();
  }

 private:
  void join(Region& region, Id variable) {
    region.variables.push_back(variable);
    region_of_[variable] = &region;
    const Id block = module.pointee(variable);
    const auto has = [&](Decoration kind) {
      bool found = module.decoration(variable, kind).has_value();
      for (Word k = 0; module[block].op == OpTypeStruct && k < module.part_count(block); ++k)
        found = found || module.decoration(block, kind, k);
      return found;
    };
    region.is_coherent |= has(DecorationCoherent);
    region.is_volatile |= has(DecorationVolatile);
  }

  /// naga's atomics take their sign from their type, and it aborts on a vector's component.
  bool is_odd(const Instruction& it, const Origin& origin) const {
    Id whole = module.pointee(origin.variable);
    for (const Id index : origin.indices) {
      if (module[whole].op == OpTypeVector) return true;
      whole = module.part_type(whole, module.bits(index).value_or(0));
    }
    const DType scalar = module.scalar(whole);
    if (is_float(scalar)) {
      return scalar != float32 || it.is_in(OpAtomicFMinEXT, OpAtomicFMaxEXT) ||
             space_of(module, origin.variable) == StorageClassWorkgroup;
    }
    return it.is_in(OpAtomicSMin, OpAtomicUMax) &&
           is_signed(scalar) != (it.op == OpAtomicSMin || it.op == OpAtomicSMax);
  }

  void survey(Instruction& it) {
    if (it.op != OpLoad && it.op != OpStore && !it.is_atomic()) return;
    const Word access = it.is_atomic() ? 0 : take_access(it, it.op == OpLoad ? 1 : 2);
    const Origin& origin = origins_[it[0]];
    if (!region_of_.contains(origin.variable)) return;
    Region& region = *region_of_[origin.variable];
    region.is_volatile |= (access & MemoryAccessVolatileMask) != 0;
    region.is_coherent |= (access & MemoryAccessNonPrivatePointerMask) != 0;
    region.has_atomics |= it.is_atomic();
    const bool swaps = it.op == OpAtomicCompareExchange && used_.contains(it.id);
    region.has_odd_atomics |= swaps || (it.is_atomic() && is_odd(it, origin));
    region.needs_locks |=
        swaps || it.op == OpAtomicSMin || it.op == OpAtomicSMax || it.op > OpAtomicXor;
    region.is_copied_whole |= module[module.pointee(it[0])].is_in(OpTypeArray, OpTypeStruct);
  }

  void settle(Region& region) {
    Id variable = region.variables[0];
    const Word space = space_of(module, variable);
    const bool is_shared = space == StorageClassWorkgroup;
    const Layout::Rule rule = rule_of(module, variable);
    const bool is_native = is_shared
                               ? rule == Layout::Rule::packed && !region.is_volatile
                               : rule == Layout::Rule::declared && region.variables.size() == 1 &&
                                     declared_.is_native({module.pointee(variable)}, space);
    // naga changes the type of whatever has atomic operations, and then cannot copy it whole.
    if (!is_native || region.has_odd_atomics || (region.has_atomics && region.is_copied_whole)) {
      Layout layout(module, rule);
      std::uint64_t bytes = 0;
      for (const Id view : region.variables)
        bytes = std::max(bytes, layout.extent({module.pointee(view)}).bytes);
      if (region.needs_locks && spare_ == 0) spare_ = declare_spare(module, spare_binding_);
      variable = region.words
                     .emplace(*this, space, rule, bytes, is_shared && region.is_volatile,
                              region.needs_locks ? spare_ : 0)
                     .variable();
    }
    if (is_shared || space == StorageClassPushConstant) return;
    module.decorate(variable, DecorationDescriptorSet, 0);
    module.decorate(variable, DecorationBinding, region.binding);
    if (space != StorageClassStorageBuffer) return;
    if (!region.writes) marks_.emplace_back(variable, DecorationNonWritable);
    if (region.writes && region.is_coherent) marks_.emplace_back(variable, DecorationCoherent);
    if (region.writes && region.is_volatile) marks_.emplace_back(variable, DecorationVolatile);
  }

  WordArray* words_of(const Origin& origin) {
    const auto found = region_of_.find(origin.variable);
    return found != region_of_.end() && found->second->words ? &*found->second->words : nullptr;
  }

  /// It is made anew beside each use, since naga cannot carry a pointer out of a block.
  Id pointer_to(const Origin& origin) {
    std::vector<Id> indices;
    for (const Id index : origin.indices) {
      const std::optional<Bits> known = module.bits(index);
      indices.push_back(known                            ? module.word(static_cast<Word>(*known))
                        : size_of(scalar_of(index)) == 4 ? index
                                                         : resize(uint32, index));
    }
    return chain(origin.variable, indices);
  }

  void check_array_length(const Origin& origin, Word member) {
    if (declared_.stride(declared_.part({module.pointee(origin.variable)}, member)) >= 4) return;
    // WebGPU binds whole words, which would add elements.
    module.refuse("the length of an array whose elements are smaller than 4 bytes",
                  "pass the length as a number.");
  }

  /// naga's atomics order nothing else, so barriers do.
  Id atomic(Instruction& it) {
    const Origin& origin = origins_[it[0]];
    const Word semantics = static_cast<Word>(module.bits(it[2]).value_or(0));
    const Id scope = it[1];
    const auto fence = [&](Word other_order) {
      constexpr Word orders = 0x1e, places = 0xfc0;
      if ((semantics & orders & ~other_order) == 0 || (semantics & places) == 0) return;
      emit(OpMemoryBarrier, 0, {scope, it[2]});
    };
    Id value = it.op == OpAtomicLoad
                   ? 0
                   : it[it.op == OpAtomicCompareExchange ? 4 : it.operands.size() - 1];
    if (it.is_in(OpAtomicIIncrement, OpAtomicIDecrement)) {
      it.op = it.op == OpAtomicIIncrement ? OpAtomicIAdd : OpAtomicISub;
      value = module.constant(it.type, 1);
    }
    fence(MemorySemanticsAcquireMask);
    Id result = 0;
    if (WordArray* const words = words_of(origin)) {
      result = words->atomic(it, origin, value);
    } else {
      std::vector<Id> values;
      if (value != 0) values.push_back(value);
      if (it.op == OpAtomicCompareExchange) values.push_back(it[5]);
      result = emit(
          it.op, it.type,
          relaxed(module, space_of(module, origin.variable), it.op, pointer_to(origin), values));
    }
    fence(MemorySemanticsReleaseMask);
    return result;
  }

  Origins origins_;
  Layout declared_;
  std::size_t spare_binding_;
  Id spare_ = 0;
  std::unordered_set<Id> used_;
  std::list<Region> regions_;
  std::map<Id, Region*> region_of_;
  std::vector<std::pair<Id, Decoration>> marks_;
};

}  // namespace

Id lower_memory(Module& module, const std::vector<Resource>& resources) {
  split_copies(module);
  Memory memory(module, resources);
  memory.rewrite([&](Instruction& it) { return memory.lower(it); });
  memory.restate_access();
  prune(module);
  return memory.spare();
}

}  // namespace lanewise::detail::foreign::spirv
