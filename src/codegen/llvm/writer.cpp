#include "codegen/llvm/writer.hpp"

#include <algorithm>
#include <bit>

namespace lanewise::detail::llvm_ir {
namespace {

int width_of(DType type) { return type == bool_ ? 1 : bits_of(type); }

}  // namespace

Reg constant(DType type, Bits bits) {
  if (type == bool_) return {type, false, std::to_string(bits & 1)};
  if (type == float64) return {type, false, fmt::format("0x{:016X}", bits)};
  if (type == float32) {
    // LLVM spells a float as the double of the same value. A conversion could quieten a NaN.
    const Bits special = (bits >> 31 << 63) | (Bits{0x7ff} << 52) | ((bits & 0x7fffff) << 29);
    const Bits wide = (bits >> 23 & 0xff) == 0xff ? special : convert({type, bits}, float64);
    return {type, false, constant(float64, wide).name};
  }
  const auto value = static_cast<std::int64_t>(wrap(bits, signed_of_size(size_of(type))));
  return {type, false, std::to_string(value)};
}

std::string Writer::type(DType element, bool vector) const {
  std::string name = fmt::format("i{}", width_of(element));
  if (element >= float32) name = element == float32 ? "float" : "double";
  return vector ? fmt::format("<{} x {}>", lanes, name) : name;
}

std::string Writer::suffix(DType element, bool vector) const {
  const std::string name = fmt::format("{}{}", element >= float32 ? 'f' : 'i', width_of(element));
  return vector ? fmt::format("v{}{}", lanes, name) : name;
}

Reg Writer::iota(DType element) const {
  std::string text;
  for (int lane = 0; lane < lanes; ++lane) {
    text += (lane == 0 ? "<" : ", ") + operand(integer(element, lane));
  }
  return {element, true, text + ">"};
}

Reg Writer::splat(const Reg& reg) {
  if (reg.vector) return reg;
  if (reg.is(0)) return {reg.type, true, "zeroinitializer"};
  const std::string wide = type(reg.type, true);
  const std::string first = named("insertelement {} poison, {}, i32 0", wide, operand(reg));
  return {reg.type, true,
          named("shufflevector {0} {1}, {0} poison, {2} zeroinitializer", wide, first,
                type(int32, true))};
}

void Writer::match(Reg& a, Reg& b) {
  if (!a.vector && !b.vector) return;
  a = splat(a);
  b = splat(b);
}

Reg Writer::binary(const std::string& opcode, Reg a, Reg b) {
  if (opcode == "add" || opcode == "mul") {
    const int neutral = opcode == "add" ? 0 : 1;
    if (a.is(neutral)) return b;
    if (b.is(neutral)) return a;
  }
  if (opcode == "sub" && b.is(0)) return a;
  match(a, b);
  return {a.type, a.vector, named("{} {}, {}", opcode, operand(a), b.name)};
}

Reg Writer::compare(const std::string& predicate, Reg a, Reg b) {
  match(a, b);
  const char* opcode = a.type >= float32 ? "fcmp" : "icmp";
  if (hides_comparisons && a.type >= float32) {
    Reg& hidden = a.is_constant() ? b : a;
    hidden = intrinsic("arithmetic.fence", {hidden});
  }
  return {bool_, a.vector, named("{} {} {}, {}", opcode, predicate, operand(a), b.name)};
}

Reg Writer::select(const Reg& condition, Reg a, Reg b) {
  if (condition.is(1)) return a;
  if (condition.vector) a = splat(a);
  match(a, b);
  return {a.type, a.vector, named("select {}, {}, {}", operand(condition), operand(a), operand(b))};
}

Reg Writer::convert(const char* opcode, const Reg& reg, DType to) {
  if (type(reg.type, false) == type(to, false)) return {to, reg.vector, reg.name};
  return {to, reg.vector, named("{} {} to {}", opcode, operand(reg), type(to, reg.vector))};
}

Reg Writer::resize(const Reg& reg, DType to) {
  if (reg.is(0) || reg.is(1)) return {to, false, reg.name};
  if (width_of(to) < width_of(reg.type)) return convert("trunc", reg, to);
  return convert(is_signed(reg.type) ? "sext" : "zext", reg, to);
}

Reg Writer::extract(const Reg& reg, const Reg& lane) {
  if (!reg.vector) return reg;
  return {reg.type, false, named("extractelement {}, {}", operand(reg), operand(lane))};
}

Reg Writer::insert(const Reg& vector, const Reg& element, int lane) {
  return {vector.type, true,
          named("insertelement {}, {}, i32 {}", operand(vector), operand(element), lane)};
}

Reg Writer::intrinsic(const char* name, std::vector<Reg> args, const char* flag) {
  const bool vector = std::ranges::any_of(args, &Reg::vector);
  std::vector<std::string> operands;
  operands.reserve(args.size() + 1);
  for (const Reg& arg : args) operands.push_back(operand(vector ? splat(arg) : arg));
  if (flag != nullptr) operands.emplace_back(flag);
  const DType element = args[0].type;
  return {
      element, vector,
      call(type(element, vector), fmt::format("{}.{}", name, suffix(element, vector)), operands)};
}

std::string Writer::call(const std::string& result, const std::string& name,
                         const std::vector<std::string>& operands) {
  std::string types;
  std::string values;
  for (const std::string& text : operands) {
    const char* comma = types.empty() ? "" : ", ";
    types += comma + text.substr(0, text.starts_with('<') ? text.find('>') + 1 : text.find(' '));
    values += comma + text;
  }
  declarations_.insert(fmt::format("declare {} @llvm.{}({})\n", result, name, types));
  const std::string instruction = fmt::format("call {} @llvm.{}({})", result, name, values);
  if (result != "void") return named("{}", instruction);
  line("{}", instruction);
  return {};
}

Reg Writer::both(const Reg& mask, const Reg& condition) {
  return condition.is(1) ? mask : select(mask, condition, constant(bool_, 0));
}

Reg Writer::bits(const Reg& mask) {
  const std::string word = named("bitcast {} to i{}", operand(splat(mask)), lanes);
  return {uint32, false, lanes == 32 ? word : named("zext i{} {} to i32", lanes, word)};
}

Reg Writer::any(const Reg& mask) {
  return mask.vector ? compare("ne", bits(mask), integer(uint32, 0)) : mask;
}

Reg Writer::all(const Reg& mask) {
  if (!mask.vector) return mask;
  if (const auto known = is_full_.find(mask.name); known != is_full_.end()) return known->second;
  return compare("eq", bits(mask), constant(uint32, (Bits{1} << lanes) - 1));
}

Reg Writer::first_lane(const Reg& mask) {
  return mask.vector ? intrinsic("cttz", {bits(mask)}, "i1 1") : integer(uint32, 0);
}

Reg Writer::first_lanes(const Reg& count) {
  const Reg full = integer(count.type, lanes);
  Reg mask = compare("slt", iota(int32), resize(intrinsic("smin", {count, full}), int32));
  is_full_[mask.name] = compare("sge", count, full);
  return mask;
}

std::string Writer::advance(const std::string& base, const Reg& index, std::int64_t scale) {
  if (index.is(0)) return base;
  return named("getelementptr [{} x i8], ptr {}, {}", scale, base, operand(index));
}

std::string Writer::advance(const std::string& base, std::int64_t bytes) {
  return advance(base, integer(int64, bytes), 1);
}

Reg Writer::load(DType element, bool vector, const std::string& pointer) {
  if (element == bool_) return compare("ne", load(uint8, vector, pointer), integer(uint8, 0));
  return {element, vector,
          named("load {}, ptr {}, align {}", type(element, vector), pointer, size_of(element))};
}

void Writer::store(const Reg& reg, const std::string& pointer) {
  const Reg stored = reg.type == bool_ ? resize(reg, uint8) : reg;
  line("store {}, ptr {}, align {}", operand(stored), pointer, size_of(reg.type));
}

std::string Writer::stack(const std::string& slot_type) {
  std::string name = fmt::format("%s{}", serial_++);
  slots_ += fmt::format("  {} = alloca {}, align 64\n", name, slot_type);
  return name;
}

Reg Writer::get(const Cell& cell) {
  return {cell.type, cell.vector,
          named("load {}, ptr {}", type(cell.type, cell.vector), cell.pointer)};
}

void Writer::set(const Cell& cell, const Reg& reg) {
  line("store {}, ptr {}", operand(cell.vector ? splat(reg) : reg), cell.pointer);
}

void Writer::start(const std::string& block) {
  body_ += fmt::format("  br label %{0}\n{0}:\n", block);
  block_ = block;
  block_length_ = 0;
}

void Writer::end_block() {
  block_ = label();
  body_ += block_ + ":\n";
}

void Writer::jump(const std::string& block) {
  line("br label %{}", block);
  end_block();
}

void Writer::branch(const Reg& condition, const std::string& yes, const std::string& no,
                    Odds odds) {
  line("br {}, label %{}, label %{}{}", operand(condition), yes, no,
       odds == Odds::likely ? ", !prof !0"
       : odds == Odds::rare ? ", !prof !1"
                            : "");
  end_block();
}

void Writer::dispatch(const Reg& index, const std::vector<std::string>& blocks) {
  std::string cases;
  for (std::size_t k = 1; k < blocks.size(); ++k) {
    cases += fmt::format(" {}, label %{}", operand(constant(index.type, k)), blocks[k]);
  }
  line("switch {}, label %{} [{} ]", operand(index), blocks[0], cases);
  end_block();
}

void Writer::leave_unless(const Reg& condition, const std::string& block) {
  if (condition.is(1)) return;
  const std::string next = label();
  branch(condition, next, block);
  start(next);
}

void Writer::split_if_long(const std::string& pointer) {
  constexpr int longest = 2000;
  if (block_length_ < longest) return;
  // LLVM can neither decide this branch nor drop it, and so cannot join the blocks again.
  const Reg byte{uint8, false, named("load volatile i8, ptr {}", pointer)};
  if_(compare("eq", byte, integer(uint8, 1)),
      [&] { line(R"(call void asm sideeffect "", ""())"); });
}

void Writer::if_(const Reg& condition, const Statements& then, const Statements& otherwise,
                 Odds odds) {
  if (condition.is(1)) return then();
  const std::string yes = label();
  const std::string no = label();
  const std::string join = label();
  branch(condition, yes, no, odds);
  start(yes);
  then();
  jump(join);
  start(no);
  if (otherwise) otherwise();
  start(join);
}

Reg Writer::choose(const Reg& condition, const Expression& then, const Expression& otherwise,
                   Odds odds) {
  if (condition.is(1)) return then();
  Reg result;
  std::string sources;
  const auto arm = [&](const Expression& expression) {
    result = expression();
    sources += fmt::format("[{}, %{}], ", result.name, block_);
  };
  if_(condition, [&] { arm(then); }, [&] { arm(otherwise); }, odds);
  sources.resize(sources.size() - 2);
  result.name = named("phi {} {}", type(result.type, result.vector), sources);
  return result;
}

Reg Writer::for_(const Reg& begin, const Reg& end, std::int64_t step,
                 const std::function<void(const Reg&)>& body) {
  const Cell counter = cell(begin.type, false);
  const std::string top = label();
  const std::string done = label();
  set(counter, begin);
  start(top);
  Reg count = get(counter);
  leave_unless(compare("slt", count, end), done);
  body(count);
  set(counter, binary("add nsw", count, integer(count.type, step)));
  jump(top);
  start(done);
  return count;
}

std::string Writer::lane_buffer(std::size_t position) {
  while (lane_buffers_.size() <= position) {
    lane_buffers_.push_back(stack(fmt::format("[{} x i64]", lanes)));
  }
  return lane_buffers_[position];
}

Reg Writer::each_lane(const Reg& mask, const std::vector<Reg>& operands, const DType* result,
                      const std::function<Reg(const Reg&, const std::vector<Reg>&)>& body) {
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (operands[k].vector) store(operands[k], lane_buffer(k + 1));
  }
  if (result != nullptr) store(splat(constant(*result, 0)), lane_buffer(0));
  const Cell waiting = cell(uint32, false);
  const std::string top = label();
  const std::string done = label();
  set(waiting, bits(mask));
  start(top);
  const Reg word = get(waiting);
  leave_unless(compare("ne", word, integer(uint32, 0)), done);
  const Reg lane = intrinsic("cttz", {word}, "i1 1");
  std::vector<Reg> own = operands;
  for (std::size_t k = 0; k < own.size(); ++k) {
    if (!own[k].vector) continue;
    own[k] = load(own[k].type, false, advance(lane_buffer(k + 1), lane, size_of(own[k].type)));
  }
  const Reg value = body(lane, own);
  if (result != nullptr) store(value, advance(lane_buffer(0), lane, size_of(*result)));
  set(waiting, binary("and", word, binary("sub", word, integer(uint32, 1))));
  jump(top);
  start(done);
  return result != nullptr ? load(*result, true, lane_buffer(0)) : Reg{};
}

Reg Writer::subroutine(
    const std::string& name, const std::string& pointer, const std::vector<Reg>& args,
    const DType* result,
    const std::function<Reg(Writer&, const std::string&, const std::vector<Reg>&)>& body) {
  const auto signature = [&](const std::string& first, const std::vector<Reg>& rest) {
    std::string text = fmt::format("{} @{}(ptr nocapture {}",
                                   result != nullptr ? type(*result, true) : "void", name, first);
    for (const Reg& reg : rest) text += ", " + operand(reg);
    return text + ")";
  };
  if (count(name) == 1) {
    Writer inner(lanes, hides_comparisons);
    std::vector<Reg> own = args;
    for (std::size_t k = 0; k < own.size(); ++k) own[k].name = fmt::format("%p{}", k);
    const Reg value = body(inner, "%base", own);
    define(fmt::format("{} #0 argmemonly willreturn{}", signature("%base", own),
                       result != nullptr ? " readonly" : ""),
           inner, result != nullptr ? "ret " + operand(value) : "ret void");
  }
  if (result != nullptr) return {*result, true, named("call {}", signature(pointer, args))};
  line("call {}", signature(pointer, args));
  return {};
}

void Writer::define(const std::string& header, Writer& inner, const std::string& ending) {
  declarations_.insert(
      fmt::format("define internal {} {{\n{}  {}\n}}\n", header, inner.blocks(), ending));
  declarations_.merge(inner.declarations_);
}

std::string Writer::declarations() const {
  std::string text;
  for (const std::string& declaration : declarations_) text += declaration;
  return text +
         "!0 = !{!\"branch_weights\", i32 200, i32 1}\n!1 = !{!\"branch_weights\", i32 1, i32 "
         "200}\n";
}

}  // namespace lanewise::detail::llvm_ir
