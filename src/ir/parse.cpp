#include <algorithm>
#include <charconv>
#include <map>
#include <optional>

#include "core/float_mode.hpp"
#include "core/report.hpp"
#include "ir/builder.hpp"
#include "ir/text.hpp"
#include "ir/verify.hpp"

namespace lanewise::detail::ir {
namespace {

using Word = std::string_view;

/// Takes from `text` what comes before `separator`, and the separator too.
Word take_until(Word& text, char separator) {
  const Word taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

class Parser {
 public:
  Program run(Word text) {
    while (!text.empty()) {
      ++line_number_;
      line_ = take_until(text, '\n');
      const std::size_t indent = line_.find_first_not_of(" \r");
      if (indent == Word::npos) continue;
      line_ = line_.substr(0, line_.find_last_not_of(" \r") + 1);
      parse_line(indent);
    }
    if (!has_header_) fail("a program starts with the word kernel");
    return out_.finish();
  }

 private:
  struct Open {
    Value owner;
    std::size_t indent;
  };

  [[noreturn]] void fail(const std::string& problem) const {
    throw ValueError(fmt::format("line {} of the IR's text: {}.", line_number_, problem),
                     "write it as LANEWISE_DUMP_IR=1 prints it.");
  }

  Word next() {
    line_.remove_prefix(std::min(line_.find_first_not_of(' '), line_.size()));
    return take_until(line_, ' ');
  }

  template <class T, class... Format>
  T number(Word word, Format... format) const {
    T value{};
    const auto [end, error] = std::from_chars(word.begin(), word.end(), value, format...);
    if (error != std::errc() || end != word.end())
      fail(fmt::format("\"{}\" is not a number that fits there", word));
    return value;
  }

  Shape numbers(Word list) const {
    Shape shape;
    while (!list.empty()) shape.push_back(number<int>(take_until(list, ',')));
    return shape;
  }

  template <class Name>
  static std::optional<int> find(Word word, int count, const Name& name) {
    for (int k = 0; k < count; ++k) {
      if (word == name(k)) return k;
    }
    return std::nullopt;
  }
  template <class T>
  T known(std::optional<int> found, Word word) const {
    if (!found) fail(fmt::format("\"{}\" means nothing there", word));
    return static_cast<T>(*found);
  }
  template <class T, int Count>
  T among(const char* const (&names)[Count], Word word) const {
    return known<T>(find(word, Count, [&](int k) { return names[k]; }), word);
  }
  static std::optional<int> find_type(Word word) {
    return find(word, scalar_count,
                [](int k) { return lanewise::to_string(static_cast<DType>(k)); });
  }
  DType type(Word word) const { return known<DType>(find_type(word), word); }
  Op operation(Word word) const {
    return known<Op>(find(word, op_count, [](int k) { return trait::table[k].name; }), word);
  }

  void set_option(auto& subject, Word key, Word value) const {
    std::optional<int> found;
    each_option(subject, [&]<class T>(const char* word, T& member) {
      if (key == word) member = static_cast<T>(*(found = value.empty() ? 1 : number<int>(value)));
    });
    known<int>(found, key);
  }

  void parse_line(std::size_t indent) {
    const Word first = next();
    if (std::exchange(has_header_, true) != (first != "kernel"))
      fail("the word kernel must come first, and once");
    if (first == "kernel") return parse_header();
    if (first == "parameter" || first == "array") return parse_array(first == "parameter");
    if (first == "tile_map") return parse_tile_map();
    if (first == "prelude" || first == "uniforms") return parse_launch_value(first == "prelude");
    Value closed = no_value;
    for (; !open_.empty() && open_.back().indent >= indent; open_.pop_back()) {
      closed = open_.back().owner;
      out_.close();
    }
    if (first != "else") return parse_instruction(first, indent);
    if (closed == no_value || out_.program()[closed].op != Op::if_)
      fail("this else follows no if_");
    open(closed, indent, true);
  }

  void open(Value owner, std::size_t indent, bool else_body) {
    if (open_.size() > std::size_t{4} * max_nesting) fail("blocks nest too deeply");
    open_.push_back({owner, indent});
    out_.open(owner, else_body);
  }

  void parse_header() {
    Interface& kernel = out_.program();
    kernel.sites = {{"text"}};
    while (!line_.empty()) {
      Word value = next();
      const Word key = take_until(value, '=');
      if (key == "group") {
        kernel.group = numbers(value);
      } else if (key == "bounds") {
        kernel.bounds = among<Bounds>(bounds_names, value);
      } else if (key == "lanes") {
        std::ranges::copy(numbers(value), kernel.widening.lanes.begin());
      } else {
        set_option(kernel, key, value);
      }
    }
  }

  void parse_array(bool is_parameter) {
    Program& program = out_.program();
    Array array;
    array.name = next();
    if (array.name != fmt::format("a{}", program.arrays.size())) fail("arrays come in order");
    if (is_parameter && program.parameter_count++ != std::ssize(program.arrays))
      fail("parameters come before other arrays");
    array.role = among<Role>(role_names, next());
    while (!line_.empty()) {
      Word value = next();
      const Word key = take_until(value, value.find('@') != Word::npos ? '@' : '=');
      if (find_type(key)) {
        array.element.fields.push_back({type(key), value.empty() ? 0 : number<int>(value)});
        array.element.size = size_of(type(key));
      } else if (key == "bytes") {
        array.element.size = number<int>(value);
      } else if (key == "shape") {
        array.shape = numbers(value);
      } else {
        set_option(array, key, value);
      }
    }
    if (array.element.fields.empty()) fail("an array needs a type");
    out_.add_array(std::move(array));
  }

  void parse_tile_map() {
    const Shape given = numbers(next());
    if (given.rank() != 5) fail("a tile map has an array, two axes and two sides");
    const auto at = [&](int k) { return static_cast<int>(given[k]); };
    out_.program().tile_maps.push_back({at(0), at(1), at(2), at(3), at(4)});
  }

  void parse_launch_value(bool is_prelude) {
    const DType its_type = type(next());
    Instr instr = parse_operation(next());
    instr.type = its_type;
    Program& program = out_.program();
    if (!is_prelude) {
      program.uniforms.push_back({instr.op, instr.type, instr.array, instr.field, instr.axis});
    } else if (std::ranges::all_of(instr.args,
                                   [&](Value k) { return k < program.prelude.size(); })) {
      program.prelude.push_back(std::move(instr));
    } else {
      fail("the prelude uses a later value");
    }
  }

  void parse_instruction(Word first, std::size_t indent) {
    const bool is_named = first.starts_with('%');
    const DType its_type = is_named && first.ends_with(':') ? type(next()) : bool_;
    if (is_named && next() != "=") fail("a name is followed by =");
    Instr instr = parse_operation(is_named ? next() : first);
    instr.type = its_type;
    note_site(instr);
    const bool nests = has(instr.op, trait::nests);
    const Value value = out_.emit(std::move(instr));
    if (is_named) names_[take_until(first, ':')] = value;
    if (nests) open(value, indent, false);
  }

  void note_site(const Instr& instr) {
    Program& program = out_.program();
    if (instr.site < 0 || instr.site > max_instructions) fail("there is no such site");
    if (instr.site >= std::ssize(program.sites)) program.sites.resize(instr.site + 1, {"text"});
    if (instr.site == 0) return;
    Site& site = program.sites[instr.site];
    site.line = line_number_;
    if (!is_checked_access(instr.op) || instr.array >= std::ssize(program.arrays)) return;
    site.array = instr.array;
    site.types.clear();
    for (const Value index : instr.args) {
      if (std::ssize(site.types) < program.arrays[instr.array].rank)
        site.types.push_back(program[index].type);
    }
  }

  Instr parse_operation(Word name) {
    Instr instr{.op = operation(name)};
    if (has(instr.op, trait::named)) {
      Word field = next();
      if (!take_until(field, 'a').empty()) fail("an array must follow");
      instr.array = number<std::uint16_t>(take_until(field, '.'));
      instr.field = field.empty() ? 0 : number<std::uint16_t>(field);
    }
    while (!line_.empty()) {
      Word value = next();
      if (value.find('=') == Word::npos) {
        instr.args.push_back(operand(value));
      } else {
        const Word key = take_until(value, '=');
        set_attribute(instr, key, value);
      }
    }
    return instr;
  }

  void set_attribute(Instr& instr, Word key, Word value) const {
    if (key == "kind") {
      instr.bits = has(instr.op, trait::atomic) ? among<Bits>(atomic_names, value)
                                                : static_cast<Bits>(operation(value));
    } else if (key == "bits" && !has(instr.op, trait::atomic) && !has(instr.op, trait::by_op)) {
      instr.bits = number<Bits>(value);
    } else if (key == "of") {
      for (const std::int64_t position : numbers(value)) instr.args.push_back(position);
    } else if (key == "site") {
      instr.site = number<int>(value);
    } else {
      constexpr const char* keys[] = {"field", "axis"};
      (among<int>(keys, key) == 0 ? instr.field : instr.axis) = number<std::uint16_t>(value);
    }
  }

  Value operand(Word word) {
    if (word.starts_with('%')) {
      const auto found = names_.find(word);
      if (found == names_.end()) fail(fmt::format("{} has not been defined", word));
      return found->second;
    }
    if (word == "true" || word == "false") return out_.boolean(word == "true");
    const Word digits = take_until(word, ':');
    const DType its_type = word.empty() ? int32 : type(word);
    return out_.constant(its_type, constant(digits, its_type));
  }

  Number constant(Word digits, DType its_type) const {
    if (digits.starts_with("0x"))
      return {its_type, wrap(number<Bits>(digits.substr(2), 16), its_type)};
    if (its_type == float64) return number<double>(digits);
    if (is_float(its_type)) return number<float>(digits);
    const Number whole = digits.starts_with('-') ? Number(number<std::int64_t>(digits))
                                                 : Number(number<std::uint64_t>(digits));
    if (!fits(whole, its_type)) fail(fmt::format("{} does not fit its type", digits));
    return whole;
  }

  Builder out_{{}};
  std::map<Word, Value> names_;
  std::vector<Open> open_;
  Word line_;
  int line_number_ = 0;
  bool has_header_ = false;
};

}  // namespace

Program parse(std::string_view text) {
  const DefaultFloatMode mode;
  Program program = Parser().run(text);
  if (const std::string problem = find_flaw(program); !problem.empty())
    throw ValueError(problem, "correct the marked line of the IR's text.");
  return program;
}

}  // namespace lanewise::detail::ir
