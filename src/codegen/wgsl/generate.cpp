#include "codegen/wgsl/generate.hpp"

#include "codegen/wgsl/accesses.hpp"
#include "codegen/wgsl/arithmetic.hpp"
#include "codegen/wgsl/uniform_chains.hpp"
#include "codegen/wgsl/values.hpp"
#include "core/report.hpp"
#include "ir/joins.hpp"
#include "ir/report_format.hpp"

namespace lanewise::detail::wgsl {
namespace {

using fmt::format;

/// WGSL allows 127 levels of braces. The function and an atomic's loop take the rest.
constexpr int max_depth = 120;
/// Past 80 levels, lavapipe runs a block in lanes that did not enter it. It nests what follows a
/// `continue`, so each of those is a level too.
constexpr int max_emulated_depth = 72;

/// Every value gets a `let` of its own. That keeps expressions shallow, and keeps constants from
/// WGSL's constant evaluation, which refuses to overflow.
class Generator {
 public:
  Generator(const ir::Program& program, const Features& features)
      : program_(program),
        features_(features),
        joins_(program),
        signature_(plan_signature(program, features)),
        arithmetic_(program, features),
        chain_breaks_(find_chain_breaks(program)) {}

  std::string run() {
    const std::string words = read_words();
    for (const Store& store : signature_.stores) {
      if (store.role == Role::local) line(format("var {}: {};", store.name, type_of(store)));
    }
    for (const ir::Value value : program_.body) statement(value);
    if (signature_.watches_loops) report_cut_loops();

    const std::string source = words + declare_stores() + arithmetic_.functions();
    return source + format(
                        "\n@compute @workgroup_size({})\n"
                        "fn main(@builtin(workgroup_id) group: vec3<u32>,\n"
                        "        @builtin(local_invocation_index) lane: u32{}) {{\n{}}}\n",
                        program_.hardware_lanes,
                        program_.contains(Op::subgroup_size)
                            ? ",\n        @builtin(subgroup_size) subgroup_size: u32"
                            : "",
                        body_.str());
  }

 private:
  void line(const std::string& text) { body_.line(text); }

  /// Gives the declaration of `launch`. If a condition depends on a uniform buffer alone, lavapipe
  /// 22.3 compiles a long kernel again with its values, and gets float64 wrong. So there the words
  /// pass through a zero that depends on the group.
  std::string read_words() {
    const std::vector<std::string> words = signature_.word_names();
    if (!features_.emulated || is_pushed(words.size(), features_))
      return declare_words(words, features_);
    for (const std::string& word : words)
      line(format("launch.{0} = given.{0} ^ (group.z & given.zero);", word));
    return declare_words(words, features_, "given") + "var<private> launch: Launch;\n";
  }

  std::string declare_stores() const {
    std::string text;
    int binding = 0;
    for (const Store& store : signature_.stores) {
      if (store.role == Role::local) continue;
      text += store.is_bound() ? format("@group(0) @binding({}) var<storage, {}>", ++binding,
                                        store.role == Role::in ? "read" : "read_write")
                               : "var<workgroup>";
      text += format(" {}: {};\n", store.name, type_of(store));
    }
    return text;
  }

  [[noreturn]] void refuse(const ir::Instr& instr, const std::string& need, const char* fix) const {
    throw Unsupported(format("{} needs {}, which this WebGPU adapter lacks.",
                             program_.describe(instr.site), need),
                      fix);
  }

  void require_features(const ir::Instr& instr) const {
    if ((ir::is_subgroup(instr.op) || instr.op == Op::subgroup_size) && !features_.subgroups) {
      refuse(instr, "subgroups",
             "exchange the values through a Shared array, or use another device.");
    }
    if (size_of(instr.type) == 8 &&
        !(instr.type == float64 ? features_.float64 : features_.int64)) {
      refuse(instr, to_string(instr.type), "use 32-bit types, or another device.");
    }
  }

  void nest(const ir::Instr& instr, const ir::Block& block) {
    const int depth = body_.depth() + (features_.emulated ? continues_ : 0);
    const int most = features_.emulated ? max_emulated_depth : max_depth;
    if (depth > most) {
      throw Unsupported(
          format("{}: blocks nest {} deep on this WebGPU adapter, and its limit is {}.",
                 program_.describe(instr.site), depth, most),
          "join conditions with && or ||, or use another device.");
    }
    const int outer_continues = continues_;
    body_.indented([&] {
      for (const ir::Value value : block) {
        // lavapipe turns the breaks of a loop that it knows to run once into nested blocks.
        if (features_.emulated && instr.op == Op::loop && program_[value].op == Op::break_) {
          pass_on(value, program_[value]);
          line("if launch.zero == 0u { break; }");
        } else {
          statement(value);
        }
      }
    });
    if (ir::is_loop(instr.op)) continues_ = outer_continues;
  }

  /// Each join is a variable, declared just before its statement.
  void pass_on(ir::Value value, const ir::Instr& instr) {
    for (int k = 0; instr.op == Op::if_ && k < instr.field; ++k) {
      const ir::Value join = joins_.first_of(value) + k;
      line(format("var {}: {};", name_of(join), type_name(joins_[join].type)));
    }
    for (int k = 0; k < instr.passed_count(); ++k) {
      const ir::Value join = joins_.fed_by(value) + k;
      const ir::Value source = instr.args[instr.first_passed() + k];
      if (source == joins_[join].argument) continue;
      line(format("{}{} = {};", ir::is_loop(instr.op) ? "var " : "", name_of(join),
                  name_of(source)));
    }
  }

  void statement(ir::Value value) {
    const ir::Instr& instr = program_[value];
    require_features(instr);
    if (ir::is_access(instr.op)) return write_access(body_, program_, signature_, value);
    const auto operand = [&](int position) { return name_of(instr.args[position]); };
    pass_on(value, instr);
    switch (instr.op) {
      case Op::yield: return;
      case Op::break_: return line("break;");
      case Op::continue_: ++continues_; return line("continue;");
      case Op::barrier:
        if (instr.bits == 0) line("storageBarrier();");
        return line("workgroupBarrier();");
      case Op::if_: line(format("if {} {{", operand(0))); break;
      case Op::loop:
        line("loop {");
        // If a loop has one exit, lavapipe 22.3 lets later turns overwrite the results of the lanes
        // that have left. A second one, which is never taken, prevents that.
        if (features_.emulated && instr.result_count() != 0)
          line("  if launch.zero != 0u { break; }");
        break;
      case Op::for_:
        line(format("for (var n{0} = {1}; n{0} < {2}; n{0} += {3}) {{", value, operand(0),
                    operand(1), operand(2)));
        line(format("  let {} = n{};", name_of(value), value));
        break;
      default: return line(format("let {} = {};", name_of(value), expression(value)));
    }
    nest(instr, instr.body);
    if (!instr.else_body.empty()) {
      line("} else {");
      nest(instr, instr.else_body);
    }
    line("}");
  }

  std::string expression(ir::Value value) {
    const ir::Instr& instr = program_[value];
    if (ir::is_evaluable(instr.op)) {
      std::string result = arithmetic_.express(value);
      if (!features_.emulated || !chain_breaks_[value]) return result;
      const char* word = size_of(instr.type) == 8 ? "u64" : "u32";
      return from_bits(instr.type,
                       format("({}) ^ {}(lane & launch.zero)", to_bits(instr.type, result), word));
    }
    const auto operand = [&](int position) { return name_of(instr.args[position]); };
    const auto typed = [&](const std::string& word) {
      return format("{}({})", type_name(instr.type), word);
    };
    switch (instr.op) {
      case Op::constant: return literal(instr.type, instr.bits);
      case Op::uniform: {
        const std::string low = format("launch.value{}", instr.bits);
        return from_bits(instr.type,
                         size_of(instr.type) == 8 ? join_words(low, low + "_high") : low);
      }
      case Op::hardware_group: return typed(format("group.{}", "xyz"[instr.axis]));
      case Op::hardware_lane: return typed("lane");
      case Op::subgroup_size: return typed("subgroup_size");
      case Op::argument:
      case Op::result: return name_of(joins_.read_by(value));
      case Op::extract: return element_name(instr.args[0], instr.bits);
      case Op::shuffle: return format("subgroupShuffle({}, u32({}))", operand(0), operand(1));
      case Op::ballot: return typed(format("subgroupBallot({})[{}]", operand(0), instr.bits));
      default: internal_error(format("{} reached the WGSL generator", ir::info(instr.op).name));
    }
  }

  /// Older versions of lavapipe allow a lane 65,535 iterations over all its loops, and after those
  /// run each loop only once. One more loop, whose length the compiler cannot know, shows that.
  void report_cut_loops() {
    namespace record = ir::fault_record;
    const Store& claim = signature_.stores[signature_.fault_claim];
    const Store& report = signature_.stores[signature_.fault_record];
    const auto put = [&](const std::string& word, const std::string& bits) {
      line("    " +
           write_word(report, format("((launch.base{} >> 2u) + {})", report.binding, word), bits));
    };
    const auto fill = [&](int word, const std::string& bits) {
      put(format("(launch.report_slot * {}u + {}u)", record::words, record::start_of(0) + word),
          bits);
    };
    line("var turns = launch.zero;");
    line("loop {");
    line("  turns = turns * 3u + 1u;");
    line("  if turns > launch.zero + 1u { break; }");
    line("}");
    line("if turns != 4u {");
    line(format("  if atomicExchange(&{}[(launch.base{} >> 2u) + launch.report_slot], 1u) == 0u {{",
                claim.name, claim.binding));
    fill(record::kind, format("{}u", static_cast<int>(record::Kind::loop_limit)));
    fill(record::site, "0u");
    fill(record::kernel, "launch.kernel_id");
    put(format("{}u", record::any), "1u");
    line("  }");
    line("}");
  }

  const ir::Program& program_;
  const Features& features_;
  ir::Joins joins_;
  Signature signature_;
  Arithmetic arithmetic_;
  std::vector<bool> chain_breaks_;
  codegen::Text body_{1};
  int continues_ = 0;  // So far, in the loops that are open.
};

}  // namespace

std::string generate(const ir::Program& program, const Features& features) {
  return Generator(program, features).run();
}

}  // namespace lanewise::detail::wgsl
