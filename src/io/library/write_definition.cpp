#include "io/library/definition.hpp"
#include "io/library/vocabulary.hpp"
#include "ir/tiles.hpp"

namespace lanewise::detail::io {
namespace {

void write_element(Writer& out, const ElementType& element) {
  out.text(element.name);
  out.number(element.size);
  out.number(element.is_complex ? 1 : 0);
  out.number(element.fields.size());
  for (const Field& field : element.fields) {
    type_words.write(out, field.type);
    out.number(field.offset);
  }
}

void write_array(Writer& out, const ir::Array& array) {
  out.text(array.name);
  role_words.write(out, array.role);
  write_element(out, array.element);
  out.number(array.rank);
  out.shape(array.shape);
  for (const bool flag : {array.zeroed, array.is_always_checked, array.is_streamed})
    out.number(flag ? 1 : 0);
}

void write_site(Writer& out, const ir::Site& site) {
  // The folders are the author's own business, and would make equal sources give different files.
  out.text(site.file.substr(site.file.rfind('/') + 1));
  out.number(site.line);
  out.text(site.text);
  out.text(site.fix);
  out.number(site.array + 1);
  out.number(site.types.size());
  for (const DType type : site.types) type_words.write(out, type);
  out.shape(site.tile);
}

class CodeWriter {
 public:
  CodeWriter(Writer& out, const ir::Program& program)
      : out_(out), program_(program), numbers_(program.instrs.size()) {}

  void write_block(const ir::Block& block) {
    out_.number(block.size());
    for (const ir::Value value : block) {
      numbers_[value] = count_++;
      write_instruction(program_[value]);
    }
  }

 private:
  void write_instruction(const ir::Instr& instr) {
    const auto& [word, op, details] = word_for(instr.op);
    out_.text(word);
    type_words.write(out_, op == Op::store && !instr.args.empty() ? program_[instr.args.back()].type
                           : ir::info(op).result == ir::Result::nothing ? bool_
                                                                        : instr.type);
    out_.number(instr.site);
    out_.number(instr.args.size());
    for (const ir::Value operand : instr.args) out_.number(numbers_[operand]);
    write_details(instr, details);
  }

  void write_details(const ir::Instr& instr, unsigned details) {
    using namespace detail_of;
    const auto has = [&](unsigned detail) { return (details & detail) != 0; };
    if (has(array)) out_.number(instr.array);
    if (has(field)) out_.number(instr.field);
    if (has(axis)) out_.number(instr.axis);
    if (has(sides)) {
      out_.number(ir::Sides::of(instr).rows);
      out_.number(ir::Sides::of(instr).columns);
    }
    if (has(arguments)) out_.number(instr.axis);
    if (has(results)) out_.number(instr.field);
    if (has(part)) part_words.write(out_, static_cast<GroupPart>(instr.axis));
    if (has(combiner)) combiner_words.write(out_, static_cast<Op>(instr.bits));
    if (has(atomic)) atomic_words.write(out_, static_cast<Atomic>(instr.bits));
    if (has(choice)) choice_words.write(out_, instr.bits);
    if (has(position)) out_.number(instr.bits);
    if (has(value)) out_.number(wrap(instr.bits, unsigned_of_size(size_of(instr.type))));
    if (has(flag)) out_.number(instr.bits);
    if (has(body)) write_block(instr.body);
    if (has(else_body)) write_block(instr.else_body);
  }

  Writer& out_;
  const ir::Program& program_;
  std::vector<ir::Value> numbers_;
  ir::Value count_ = 0;
};

}  // namespace

std::string write_definition(const Definition& definition) {
  const ir::Program& program = definition.program;
  Writer out;
  kind_words.write(out, definition.is_stencil);
  out.text(program.name);
  out.number(program.rank);
  out.shape(program.group);
  bounds_words.write(out, program.bounds);
  for (const bool flag :
       {definition.takes_any_rank, program.cooperative, program.tiled, program.is_tuned})
    out.number(flag ? 1 : 0);
  out.number(program.arrays.size());
  for (const ir::Array& array : program.arrays) write_array(out, array);
  out.number(program.parameter_count);
  out.number(program.sites.size());
  for (const ir::Site& site : program.sites) write_site(out, site);
  for (const auto* list : {&definition.written_parameters, &definition.written_results}) {
    out.number(list->size());
    for (const ElementType& element : *list) write_element(out, element);
  }
  CodeWriter(out, program).write_block(program.body);
  return std::move(out.bytes);
}

}  // namespace lanewise::detail::io
