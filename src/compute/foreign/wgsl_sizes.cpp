#include "compute/foreign/wgsl_sizes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

namespace lanewise::detail::foreign {
namespace {

constexpr std::uint64_t most_bytes = std::uint64_t{1} << 32;

/// The characters of the binary operators, from the loosest. Shifts are written twice.
constexpr std::string_view operator_levels[] = {"|", "^", "&", "<>", "+-", "*/%"};

std::uint64_t aligned(std::uint64_t bytes, std::uint64_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

double apply(char symbol, double a, double b) {
  const auto bits = [](double value) {
    return static_cast<std::int64_t>(std::fmod(value, 0x1p62));
  };
  switch (symbol) {
    case '|': return static_cast<double>(bits(a) | bits(b));
    case '^': return static_cast<double>(bits(a) ^ bits(b));
    case '&': return static_cast<double>(bits(a) & bits(b));
    case '<': return a * std::exp2(b);
    case '>': return std::floor(a / std::exp2(b));
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '/': return a / b;
    default: return std::fmod(a, b);
  }
}

}  // namespace

/// Bounds the recursion, since declarations may refer to each other in a circle.
class WgslSizes::Descent {
 public:
  Descent(WgslSizes& sizes, int line) : depth_(sizes.depth_) {
    if (++depth_ > 200)
      throw_at(sizes.module_.shader, line, "this is defined by itself, or nested too deeply",
               "simplify it.");
  }
  ~Descent() { --depth_; }
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;

 private:
  int& depth_;
};

void WgslSizes::give_up(int line) const {
  throw_at(module_.shader, line,
           "a size or binding number here is not a whole number that Lanewise can work out",
           "write it with numbers, scalar constants, arithmetic, min and max.");
}

void WgslSizes::use(const std::vector<Override>& overrides) {
  for (const Override& declared : overrides) {
    if (declared.value) given_[declared.name] = *declared.value;
  }
  constants_.clear();
}

int WgslSizes::count(Tokens expression, int line) {
  if (!expression.empty() && expression.back() == ",")
    expression = expression.first(expression.size() - 1);
  const Quantity result = evaluate(expression, line);
  if (!result.whole || result.value < 0 || result.value >= 0x1p31) give_up(line);
  return static_cast<int>(result.value);
}

WgslSizes::Quantity WgslSizes::evaluate(Tokens expression, int line) {
  const Quantity result = read_binary(expression, line, 0);
  if (!expression.empty()) give_up(line);
  return result;
}

WgslSizes::Quantity WgslSizes::read_binary(Tokens& rest, int line, std::size_t level) {
  if (level == std::size(operator_levels)) return read_operand(rest, line);
  Quantity left = read_binary(rest, line, level + 1);
  while (rest.size() > 1 &&
         operator_levels[level].find(rest[0].text[0]) != std::string_view::npos) {
    const char symbol = rest[0].text[0];
    const bool shifts = symbol == '<' || symbol == '>';
    if (shifts && rest[1] != rest[0].text) give_up(line);
    rest = rest.subspan(shifts ? 2 : 1);
    const Quantity right = read_binary(rest, line, level + 1);
    left = {apply(symbol, left.value, right.value), left.whole && right.whole};
    if (!std::isfinite(left.value)) give_up(line);
    if (left.whole) left.value = std::trunc(left.value);
  }
  return left;
}

WgslSizes::Quantity WgslSizes::read_operand(Tokens& rest, int line) {
  const Descent descent(*this, line);
  if (rest.empty()) give_up(line);
  const Token first = rest[0];
  rest = rest.subspan(1);
  if (first == "-") {
    const Quantity operand = read_operand(rest, line);
    return {-operand.value, operand.whole};
  }
  const bool calls = first.is_word() && !rest.empty() && rest[0] == "(";
  if (calls || first == "(") {
    if (calls) rest = rest.subspan(1);
    const Tokens inside = rest.first(find_outside(rest, 0, ")"));
    if (inside.size() == rest.size()) give_up(line);
    rest = rest.subspan(inside.size() + 1);
    return calls ? call(first.text, split_list(inside), line) : evaluate(inside, line);
  }
  if (const Declaration* constant = module_.find(first.text)) return value_of(*constant);

  const bool hex = first.text.starts_with("0x") || first.text.starts_with("0X");
  double value = 0;
  const char* end = first.text.data() + first.text.size();
  const auto parsed = std::from_chars(first.text.data() + (hex ? 2 : 0), end, value,
                                      hex ? std::chars_format::hex : std::chars_format::general);
  if (first.is_word() || parsed.ec != std::errc() || !std::isfinite(value)) give_up(line);
  return {value, first.text.find_first_of(hex ? ".pP" : ".eEfh") == std::string_view::npos};
}

WgslSizes::Quantity WgslSizes::call(std::string_view name, const std::vector<Tokens>& arguments,
                                    int line) {
  if (arguments.size() != (name == "min" || name == "max" ? 2 : 1)) give_up(line);
  const Quantity a = evaluate(arguments[0], line);
  if (name == "u32" || name == "i32") return {std::trunc(a.value), true};
  if (name == "f32") {
    if (std::abs(a.value) > std::numeric_limits<float>::max()) give_up(line);
    return {static_cast<float>(a.value), false};
  }
  if (name == "ceil" || name == "floor")
    return {name == "ceil" ? std::ceil(a.value) : std::floor(a.value), false};
  if (arguments.size() != 2) give_up(line);
  const Quantity b = evaluate(arguments[1], line);
  return {name == "min" ? std::min(a.value, b.value) : std::max(a.value, b.value),
          a.whole && b.whole};
}

WgslSizes::Quantity WgslSizes::value_of(const Declaration& constant) {
  if (const auto known = constants_.find(constant.name); known != constants_.end())
    return known->second;
  const auto given = given_.find(constant.name);
  const bool overridden = given != given_.end();
  Quantity result{0, true};
  if (!overridden || constant.type.empty()) result = evaluate(constant.value, constant.line);
  if (!constant.type.empty()) result.whole = constant.type[0].text[0] != 'f';
  if (overridden) result.value = result.whole ? std::trunc(given->second) : given->second;
  return constants_[constant.name] = result;
}

WgslSizes::Extent WgslSizes::extent_of(Tokens type, int line) {
  const Descent descent(*this, line);
  const bool has_parameters = type.size() > 3 && type[1] == "<" && type.back() == ">";
  if (type.size() != 1 && !has_parameters)
    throw_at(module_.shader, line, "a type is missing or malformed",
             "write it as `name: type`, and end the declaration.");
  const Declaration* named = module_.find(type[0].text);
  if (named != nullptr && (named->keyword == "alias" || named->keyword == "struct"))
    return extent_of_named(*named);
  const Extent extent = extent_of_built_in(
      type[0].text,
      has_parameters ? split_list(type.subspan(2, type.size() - 3)) : std::vector<Tokens>(), line);
  // No device binds more, and nothing that is built on these can overflow.
  return {std::min(extent.bytes, most_bytes), std::min(extent.alignment, most_bytes), extent.types};
}

WgslSizes::Extent WgslSizes::extent_of_named(const Declaration& type) {
  if (const auto known = named_types_.find(type.name); known != named_types_.end())
    return known->second;
  const Extent extent =
      type.keyword == "alias" ? extent_of(type.value, type.line) : extent_of_record(type);
  return named_types_[type.name] = extent;
}

WgslSizes::Extent WgslSizes::extent_of_record(const Declaration& record) {
  Extent whole{0, 1};
  for (const Declaration& member : module_.members_of(record)) {
    Extent part = extent_of(member.type, member.line);
    for (const auto& [name, argument] : member.attributes) {
      if (name == "size") part.bytes = count(argument, member.line);
      if (name == "align") part.alignment = std::max(count(argument, member.line), 1);
    }
    whole = {aligned(whole.bytes, part.alignment) + part.bytes,
             std::max(whole.alignment, part.alignment), whole.types};
    whole.types |= part.types;
  }
  whole.bytes = std::min(aligned(whole.bytes, whole.alignment), most_bytes);
  return whole;
}

WgslSizes::Extent WgslSizes::extent_of_built_in(std::string_view name,
                                                const std::vector<Tokens>& parameters, int line) {
  static const std::map<std::string_view, DType> scalars = {
      {"f16", float16}, {"bool", uint32}, {"i32", int32},  {"u32", uint32},
      {"f32", float32}, {"i64", int64},   {"u64", uint64}, {"f64", float64}};
  const auto of_scalar = [](DType type) {
    return Extent{static_cast<std::uint64_t>(size_of(type)),
                  static_cast<std::uint64_t>(size_of(type)), type};
  };
  if (const auto found = scalars.find(name); found != scalars.end())
    return of_scalar(found->second);
  const DType shorthand = name.ends_with('h')   ? float16
                          : name.ends_with('i') ? int32
                          : name.ends_with('u') ? uint32
                                                : float32;
  const Extent element = parameters.empty() ? of_scalar(shorthand) : extent_of(parameters[0], line);
  const auto vector_of = [&](int size) {
    return Extent{size * element.bytes,
                  std::max<std::uint64_t>((size == 2 ? 2 : 4) * element.bytes, 1), element.types};
  };
  const auto digit = [&](std::size_t at) {
    return at < name.size() && name[at] >= '2' && name[at] <= '4' ? name[at] - '0' : 0;
  };
  if (name == "atomic") return element;
  if (name == "array") {
    const std::uint64_t elements = parameters.size() > 1 ? count(parameters[1], line) : 1;
    return {elements * aligned(element.bytes, element.alignment), element.alignment, element.types};
  }
  if (name.starts_with("vec") && digit(3) != 0) return vector_of(digit(3));
  if (name.starts_with("mat") && digit(3) != 0 && digit(5) != 0) {
    const std::uint64_t column = vector_of(digit(5)).alignment;
    return {digit(3) * column, column, element.types};
  }
  throw_at(module_.shader, line, fmt::format("\"{}\" is not a type that a buffer can hold", name),
           "declare it, or correct its spelling.");
}

}  // namespace lanewise::detail::foreign
