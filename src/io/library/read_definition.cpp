#include <bit>

#include "io/library/definition.hpp"
#include "io/library/vocabulary.hpp"
#include "ir/tiles.hpp"

namespace lanewise::detail::io {
namespace {

/// Passes add blocks to those that an author writes.
constexpr int deepest_block = 4 * ir::max_nesting;
constexpr int most_arrays = 0xffff;

ElementType read_element(Reader& in) {
  ElementType element;
  element.name = in.text();
  element.size = in.number_up_to(max_element_bytes);
  element.is_complex = in.flag();
  for (int left = in.count(max_element_bytes); left > 0; --left) {
    const DType type = type_words.read(in);
    element.fields.push_back({type, in.number_up_to(max_element_bytes)});
  }
  require_form(!element.fields.empty(), "a type has no fields");
  return element;
}

ir::Array read_array(Reader& in) {
  ir::Array array;
  array.name = in.text();
  array.role = role_words.read(in);
  array.element = read_element(in);
  array.rank = in.number_up_to(max_rank);
  array.shape = in.shape();
  array.zeroed = in.flag();
  array.is_always_checked = in.flag();
  array.is_streamed = in.flag();
  array.restricted = !array.is_global();
  return array;
}

ir::Site read_site(Reader& in, int arrays) {
  ir::Site site;
  site.file = in.text();
  site.line = in.number_up_to(0x7fffffff);
  site.text = in.text();
  site.fix = in.text();
  site.array = in.number_up_to(arrays) - 1;
  for (int left = in.count(); left > 0; --left) site.types.push_back(type_words.read(in));
  site.tile = in.shape();
  return site;
}

class CodeReader {
 public:
  CodeReader(Reader& in, ir::Program& program)
      : in_(in), program_(program), passes_left_(static_cast<std::int64_t>(in.bytes_left())) {}

  ir::Block read_block(int depth) {
    require_form(depth <= deepest_block, "blocks nest too deeply");
    ir::Block block;
    for (int left = in_.count(); left > 0; --left) {
      require_form(std::ssize(program_.instrs) < ir::max_instructions,
                   "there are more instructions than a kernel may have");
      const auto value = static_cast<ir::Value>(program_.instrs.size());
      const OperationWord& word = operation_named(in_.text());
      program_.instrs.push_back(read_instruction(word));
      block.push_back(value);
      if ((word.details & detail_of::body) == 0) continue;
      ir::Block body = read_block(depth + 1);
      program_.instrs[value].body = std::move(body);
      if ((word.details & detail_of::else_body) == 0) continue;
      ir::Block else_body = read_block(depth + 1);
      program_.instrs[value].else_body = std::move(else_body);
    }
    return block;
  }

 private:
  template <class List>
  int position_in(const List& list) {
    return in_.number_up_to(static_cast<int>(list.size()) - 1);
  }

  ir::Instr read_instruction(const OperationWord& word) {
    ir::Instr instr{.op = word.op, .type = type_words.read(in_)};
    instr.site = position_in(program_.sites);
    for (int left = in_.count(); left > 0; --left)
      instr.args.push_back(position_in(program_.instrs));

    using namespace detail_of;
    const auto has = [&](unsigned detail) { return (word.details & detail) != 0; };
    if (has(array)) instr.array = position_in(program_.arrays);
    if (has(field)) instr.field = in_.number_up_to(max_element_bytes);
    if (has(axis)) instr.axis = in_.number_up_to(max_rank - 1);
    if (has(sides)) instr.axis = ir::Sides{read_side(), read_side()}.code();
    if (has(arguments)) instr.axis = read_passed_count();
    if (has(results)) instr.field = read_passed_count();
    if (has(part)) instr.axis = static_cast<int>(part_words.read(in_));
    if (has(combiner)) instr.bits = static_cast<Bits>(combiner_words.read(in_));
    if (has(atomic)) instr.bits = static_cast<Bits>(atomic_words.read(in_));
    if (has(choice)) instr.bits = choice_words.read(in_);
    if (has(position)) instr.bits = in_.number_up_to(ir::max_instructions);
    if (has(value)) instr.bits = read_constant(instr.type);
    if (has(flag)) instr.bits = in_.flag() ? 1 : 0;
    return instr;
  }

  int read_side() {
    const int side = in_.number_up_to(ir::longest_tile_side);
    require_form(std::has_single_bit(0U + side), "a tile's side is no power of two");
    return side;
  }

  /// Each takes memory in the analyses, so together they may not outnumber the bytes.
  int read_passed_count() {
    const int count = in_.number_up_to(ir::max_instructions);
    require_form((passes_left_ -= count) >= 0, "blocks pass more values than there are");
    return count;
  }

  Bits read_constant(DType type) {
    const Bits bits = in_.number();
    require_form(type == bool_ ? bits <= 1 : bits == wrap(bits, unsigned_of_size(size_of(type))),
                 "a constant does not fit its type");
    return wrap(bits, type);
  }

  Reader& in_;
  ir::Program& program_;
  std::int64_t passes_left_;
};

}  // namespace

Definition read_definition(std::string_view bytes) {
  Reader in(bytes);
  Definition definition;
  ir::Program& program = definition.program;
  definition.is_stencil = kind_words.read(in);
  program.name = in.text();
  program.rank = in.number_up_to(max_rank);
  program.group = in.shape();
  program.bounds = bounds_words.read(in);
  for (bool* flag :
       {&definition.takes_any_rank, &program.cooperative, &program.tiled, &program.is_tuned})
    *flag = in.flag();
  program.is_users = false;  // Those rules have been applied.
  program.guard_loads = !definition.is_stencil;
  const int arrays = in.count(most_arrays);
  for (int k = 0; k < arrays; ++k) program.arrays.push_back(read_array(in));
  program.parameter_count = in.number_up_to(std::min(arrays, ir::max_parameters));
  for (int left = in.count(ir::max_instructions); left > 0; --left)
    program.sites.push_back(read_site(in, arrays));
  require_form(!program.sites.empty(), "it has no place in a source");
  for (auto* list : {&definition.written_parameters, &definition.written_results}) {
    for (int left = in.count(ir::max_parameters); left > 0; --left)
      list->push_back(read_element(in));
  }
  program.body = CodeReader(in, program).read_block(0);
  in.finish();
  return definition;
}

}  // namespace lanewise::detail::io
