#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "compute/foreign/reflect.hpp"
#include "compute/foreign/spirv/limits.hpp"
#include "compute/foreign/spirv/words.hpp"
#include "compute/foreign/spirv/validate.hpp"
#include "core/report.hpp"

namespace lanewise::detail::foreign {
namespace {

using namespace spirv;

constexpr Word no_member = ~Word{0};
constexpr std::size_t longest_type_name = 256;  // Each unnamed variable of the type gets a copy.

struct Instruction {
  Word opcode;
  Words operands;
};

std::string text_at(Words words) { return reinterpret_cast<const char*>(words.data()); }

/// The operands through which an instruction in a function can name a variable or a function.
Words references_of(const Instruction& instruction) {
  const Word opcode = instruction.opcode;
  if (opcode == op_function_call) return instruction.operands.subspan(2);
  if (opcode == op_copy_memory) return instruction.operands.first(2);
  if (opcode == op_store || opcode == op_atomic_store) return instruction.operands.first(1);
  const bool takes_pointer = opcode == op_load || opcode == op_access_chain ||
                             opcode == op_in_bounds_access_chain || opcode == op_array_length ||
                             opcode == op_copy_object ||
                             (opcode >= op_atomic_load && opcode <= op_atomic_xor);
  return takes_pointer ? instruction.operands.subspan(2, 1) : Words();
}

/// It relies on the module being valid.
class SpirvModule {
 public:
  SpirvModule(ForeignShader& shader, Words words) : shader_(shader), words_(words) {
    for (Words rest = words.subspan(header_words); !rest.empty();
         rest = rest.subspan(rest[0] >> 16)) {
      note({rest[0] & 0xffff, rest.subspan(1, (rest[0] >> 16) - 1)});
    }
  }

  void reflect() {
    std::vector<std::string> names;
    for (const auto& [name, function] : entries_) names.push_back(name);
    choose_entry(shader_, names);
    for (Override& declared : overrides_)
      declared.name = std::exchange(names_[constant_of_[*declared.id]], {});
    apply_constants(shader_, overrides_);
    for (const Override& declared : overrides_) {
      if (declared.value) given_[*declared.id] = *declared.value;
    }

    std::set<Word> used;
    for (std::vector pending = {entries_[shader_.entry]}; !pending.empty();) {
      const Word id = pending.back();
      pending.pop_back();
      if (used.insert(id).second)
        pending.insert(pending.end(), references_[id].begin(), references_[id].end());
    }
    for (const auto& [id, definition] : definitions_) {
      if (definition.opcode == op_variable) add_variable(definition.operands, used.contains(id));
    }
    sort_slots(shader_);
    restate_access();
  }

 private:
  /// wgpu-native confuses the access modes of blocks that have the same members, and refuses
  /// write-only ones. So the module is rewritten to mark only its read-only variables.
  void restate_access() {
    std::vector<Word> words(words_.begin(), words_.begin() + header_words);
    for (Words rest = words_.subspan(header_words); !rest.empty();
         rest = rest.subspan(rest[0] >> 16)) {
      const Word opcode = rest[0] & 0xffff;
      const Word kind = opcode == op_decorate          ? rest[2]
                        : opcode == op_member_decorate ? rest[3]
                                                       : 0;
      if (kind == non_writable || kind == non_readable) continue;
      words.insert(words.end(), rest.begin(), rest.begin() + (rest[0] >> 16));
      if (kind == binding && read_only_.contains(rest[1]))
        words.insert(words.end(), {3 << 16 | op_decorate, rest[1], non_writable});
    }
    shader_.source.assign(reinterpret_cast<const char*>(words.data()), sizeof(Word) * words.size());
  }

  void note(const Instruction& instruction) {
    const Words operands = instruction.operands;
    switch (instruction.opcode) {
      case op_name: names_[operands[0]] = text_at(operands.subspan(1)); return;
      case op_entry_point:
        if (operands[0] == compute_model) entries_[text_at(operands.subspan(2))] = operands[1];
        return;
      case op_decorate:
        decorations_[{operands[0], no_member, operands[1]}] = operands.size() > 2 ? operands[2] : 0;
        if (operands[1] == spec_id) {
          const int id = to_int(operands[2], "constant id");
          if (constant_of_.insert_or_assign(id, operands[0]).second) overrides_.push_back({"", id});
        }
        return;
      case op_member_decorate:
        decorations_[{operands[0], operands[1], operands[2]}] =
            operands.size() > 3 ? operands[3] : 0;
        return;
      case op_function: function_ = operands[1]; return;
      case op_function_end: function_ = 0; return;
      case op_constant:
      case op_spec_constant:
      case op_variable: definitions_[operands[1]] = instruction; return;
      default: break;
    }
    if (instruction.opcode >= op_type_bool && instruction.opcode <= op_type_pointer)
      definitions_[operands[0]] = instruction;
    if (function_ != 0)
      std::ranges::copy(references_of(instruction), std::back_inserter(references_[function_]));
  }

  std::optional<Word> decoration(Word id, Decoration kind, Word member = no_member) const {
    const auto found = decorations_.find({id, member, kind});
    return found == decorations_.end() ? std::nullopt : std::optional(found->second);
  }

  int to_int(Word number, const char* what) const {
    if (number < 1U << 31) return static_cast<int>(number);
    throw Unsupported(fmt::format("{} has the {} {}.", shader_.describe(), what, number),
                      "use a number below 2^31.");
  }

  const Instruction& definition_of(Word id) const {
    const auto found = definitions_.find(id);
    if (found != definitions_.end()) return found->second;
    throw Unsupported(
        fmt::format(
            "{}: the size of a variable depends on %{}, which is not a plain type or constant.",
            shader_.describe(), id),
        "fold the specialisation constants first, as spirv-opt --fold-spec-const-op-composite "
        "does.");
  }

  std::uint64_t count_of(Word id) const {
    const std::optional<Word> key = decoration(id, spec_id);
    if (key && given_.contains(*key))
      return static_cast<std::uint64_t>(std::clamp(given_.at(*key), 0.0, 0x1p31));
    const Words operands = definition_of(id).operands;
    const bool has_high_word = operands.size() > 3 && operands[3] != 0;
    return has_high_word ? ~Word{0} : operands[2];
  }

  /// The driver lays the module out by WGSL's rules, which pad a struct to its alignment.
  struct Extent {
    std::uint64_t bytes, alignment;
    TypeSet types = {};
    std::uint64_t padded() const { return (bytes + alignment - 1) / alignment * alignment; }
  };

  Extent extent_of(Word type) {
    if (const auto known = extents_.find(type); known != extents_.end()) return known->second;
    Extent extent = measure(type);
    extent.bytes = std::min(extent.bytes, std::uint64_t{1} << 32);
    return extents_[type] = extent;
  }

  Extent measure(Word type) {
    const auto [opcode, operands] = definition_of(type);
    if (opcode == op_type_int || opcode == op_type_float) {
      const int size = static_cast<int>(operands[1] / 8);
      const DType real = size == 2 ? float16 : size == 4 ? float32 : float64;
      const DType whole = operands.back() != 0 ? signed_of_size(size) : unsigned_of_size(size);
      return {operands[1] / 8, operands[1] / 8, opcode == op_type_int ? whole : real};
    }
    if (opcode == op_type_struct) {
      Extent whole{0, 1};
      for (Word member = 0; member + 1 < operands.size(); ++member) {
        const Extent part = extent_of(operands[member + 1]);
        const std::uint64_t start =
            decoration(type, offset, member).value_or(Extent{whole.bytes, part.alignment}.padded());
        whole = {std::max(whole.bytes, start + part.bytes),
                 std::max(whole.alignment, part.alignment), whole.types};
        whole.types |= part.types;
      }
      return {whole.padded(), whole.alignment, whole.types};
    }
    const bool array = opcode == op_type_array || opcode == op_type_runtime_array;
    if (!array && opcode != op_type_vector && opcode != op_type_matrix) return {4, 4};
    const Extent element = extent_of(operands[1]);
    if (opcode == op_type_vector)
      return {operands[2] * element.bytes, (operands[2] == 2 ? 2 : 4) * element.bytes,
              element.types};
    const std::uint64_t count = !array                    ? operands[2]
                                : opcode == op_type_array ? count_of(operands[2])
                                                          : 1;
    return {count * decoration(type, array_stride).value_or(element.padded()), element.alignment,
            element.types};
  }

  bool is_read_only(Word variable, Word block) const {
    const Words members = definition_of(block).operands.subspan(1);
    bool all = !members.empty();
    for (Word member = 0; member < members.size(); ++member)
      all = all && decoration(block, non_writable, member);
    return all || decoration(variable, non_writable);
  }

  void add_variable(Words operands, bool used) {
    const Word id = operands[1];
    const Word space = operands[2];
    const Word type = definition_of(operands[0]).operands[2];
    if (space == workgroup && used) shader_.shared_bytes += extent_of(type).bytes;
    const bool bound = space == uniform || space == storage_buffer || space == uniform_constant ||
                       space == push_constant;
    const bool buffer = (space == uniform || space == storage_buffer) &&
                        definition_of(type).opcode == op_type_struct;
    if (bound && !buffer && used) {
      throw Unsupported(fmt::format("{}: the variable %{} {} is not one buffer.",
                                    shader_.describe(), id, names_[id]),
                        "pass the data in a storage buffer or a uniform buffer.");
    }
    // Only a variable that is used must have a binding.
    if (!buffer || (!used && !decoration(id, binding))) return;
    using Kind = ForeignShader::Kind;
    const bool storage = space == storage_buffer || decoration(type, buffer_block);
    if (storage && is_read_only(id, type)) read_only_.insert(id);
    (used ? shader_.slots : shader_.unused_slots)
        .push_back(
            {.group = to_int(decoration(id, descriptor_set).value_or(0), "descriptor set"),
             .binding = to_int(decoration(id, binding).value_or(0), "binding"),
             .name = names_[id].empty() ? names_[type].substr(0, longest_type_name) : names_[id],
             .kind = storage ? Kind::storage : Kind::uniform,
             .writes = storage && !is_read_only(id, type),
             .least_bytes = used ? extent_of(type).bytes : 0,
             .types = used ? extent_of(type).types : TypeSet()});
  }

  ForeignShader& shader_;
  Words words_;
  std::set<Word> read_only_;
  std::map<std::string, Word> entries_;
  std::map<Word, std::string> names_;
  std::map<std::tuple<Word, Word, Word>, Word> decorations_;  // By id, member and kind.
  std::map<Word, Instruction> definitions_;
  std::map<Word, Extent> extents_;
  std::map<Word, std::vector<Word>> references_;  // Of each function.
  std::vector<Override> overrides_;
  std::map<int, Word> constant_of_;  // For each override's id.
  std::map<Word, double> given_;     // Likewise, if the user gives a value.
  Word function_ = 0;
};

}  // namespace

void reflect_spirv(ForeignShader& shader) {
  constexpr Word magic = 0x07230203;
  std::vector<Word> words(shader.source.size() / sizeof(Word));
  if (!words.empty()) std::memcpy(words.data(), shader.source.data(), words.size() * sizeof(Word));
  if (words.size() < header_words || words[0] != magic) {
    throw CompileError(
        fmt::format("{} does not start with SPIR-V's header.", shader.describe()),
        "pass the whole binary module, as 32-bit words in this machine's byte order.");
  }
  check_spirv_limits(Words(words).subspan(header_words), shader.describe());
  validate_spirv(words, shader.describe());
  SpirvModule(shader, words).reflect();
}

}  // namespace lanewise::detail::foreign
