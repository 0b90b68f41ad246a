// Rewrites a WGSL shader where wgpu-native departs from the specification.
#include <fmt/core.h>

#include "compute/foreign/reflect.hpp"
#include "compute/foreign/wgsl/builtin_calls.hpp"
#include "compute/foreign/wgsl/builtins.hpp"
#include "compute/foreign/wgsl/clearing.hpp"
#include "compute/foreign/wgsl/flow.hpp"
#include "compute/foreign/wgsl/pointers.hpp"
#include "core/stack.hpp"

namespace lanewise::detail::foreign {
namespace {

using namespace wgsl;

/// More than any device has, so the shader is about to be refused.
constexpr std::uint64_t most_cleared_bytes = 1 << 20;

bool is_lane_index(const Node& part) {
  const Node* builtin = part.attribute("builtin");
  return builtin != nullptr && !builtin->children.empty() &&
         builtin->children[0]->text == "local_invocation_index";
}

class Rewriter {
 public:
  Rewriter(ForeignShader& shader, const Adaptation& adaptation)
      : shader_(shader), module_(shader), entry_(*module_.find(shader.entry)) {
    semantics_.use(shader.constants);
    for (std::size_t k = 0; k < shader.slots.size(); ++k)
      bindings_[module_.find(shader.slots[k].name)] = k;
    std::vector<const Node*> shared;
    bool has_loops = false;
    for (const Node* item : module_.items) {
      if (!reached_.contains(item)) continue;
      if (item->declares("var") && item->address_space() == "workgroup") shared.push_back(item);
      walk(*item, [&](const Node& node) {
        has_loops |= is_loop(node);
        if (node.kind == Node::Kind::assignment || node.is(Node::Kind::unary, "&"))
          written_.insert(node.children[0]->start());
      });
    }
    if (!shared.empty() && shader.shared_bytes <= most_cleared_bytes)
      clearing_ = clear_variables(semantics_, spelling_, shared, lanes());
    shader.watches_loops = adaptation.watch_loops && (has_loops || clearing_.has_loops);
  }

  void run() {
    std::map<const Node*, std::string> functions;
    std::string later;
    while (const Node* function = pointers_.next_function()) {
      printer_.start(function->line);
      print_function(*function);
      std::string& first = functions[function];
      (first.empty() ? first : later) += printer_.finish();
    }
    printer_.start(1);
    for (const Node* item : module_.items) {
      printer_.move_to(item->line);
      if (item->declares("fn")) {
        printer_.put(functions[item]);
      } else if (item->kind == Node::Kind::directive) {
        print_directive(*item);
      } else if (reached_.contains(item)) {
        global_ = item;
        printer_.print(*item);
      }
    }
    if (shader_.watches_loops) later += loop_watcher();
    shader_.source = printer_.finish() + "\n" + later + calls_.substitutes();
    shader_.entry = spelling_.name_of(entry_);
    rekey_constants();
  }

 private:
  /// The rest is left out, since the driver refuses what it lacks even in code that never runs.
  std::set<const Node*> find_reached() const {
    std::vector<const Node*> roots = {&entry_};
    for (const Node* item : module_.items) {
      if (item->kind == Node::Kind::statement) roots.push_back(item);
    }
    return module_.reached_from(roots);
  }

  void rekey_constants() {
    std::map<std::string, std::string> keys;
    for (const Node* item : reached_) {
      if (!item->declares("override")) continue;
      const std::optional<int> id = semantics_.count_in(*item, "id");
      keys[id ? std::to_string(*id) : std::string(item->label->text)] =
          id ? std::to_string(*id) : spelling_.name_of(*item);
    }
    for (auto& [key, value] : shader_.constants) key = keys[key];
    std::erase_if(shader_.constants, [](const auto& constant) { return constant.first.empty(); });
  }

  std::uint64_t lanes() {
    std::uint64_t lanes = 1;
    for (std::size_t axis = 0; axis < 3; ++axis)
      lanes *= std::clamp(semantics_.count_in(entry_, "workgroup_size", axis).value_or(1), 1, 1024);
    return lanes;
  }

  std::string loop_watcher() const {
    return fmt::format(
        "@group(0) @binding({1}) var<storage, read_write> {0}report: array<u32, 2>;\n"
        "fn {0}watch() {{ var turns = 0u;\n"
        "  loop {{ turns = turns * 3u + 1u; if turns > {0}report[1] + 1u {{ break; }} }}\n"
        "  if turns != 4u {{ {0}report[0] = 1u; }} }}\n",
        spelling_.own(""), shader_.slots.size());
  }

  /// It has subgroups and the rest without being asked, and refuses to be asked.
  void print_directive(const Node& directive) {
    for (const Node* label : directive.children) {
      if (directive.text == "enable" && !label->text.starts_with("subgroups") &&
          !label->text.starts_with("chromium_"))
        printer_.put(fmt::format("enable {};", label->text));
    }
  }

  /// The entry point's own expression for a lane's index, or "".
  std::string lane_index() {
    for (const Node* parameter : entry_.parts) {
      if (is_lane_index(*parameter)) return spelling_.name_of(*parameter);
      const Type* type = semantics_.type_of(*parameter);
      if (type == nullptr || type->kind != Type::Kind::record) continue;
      for (const Node* member : type->node->parts) {
        if (is_lane_index(*member))
          return fmt::format("{}.{}", spelling_.name_of(*parameter), member->label->text);
      }
    }
    return "";
  }

  void print_function(const Node& function) {
    global_ = &function;
    const bool clears = &function == &entry_ && !clearing_.statements.empty();
    // It wants a return even after a loop that never ends otherwise.
    const std::vector<Node*>& body = function.value->children;
    const bool lacks_return = function.type != nullptr && !reaches_end(*function.value) &&
                              !body.back()->is(Node::Kind::statement, "return");
    if (!clears && !lacks_return && !watches() && pointers_.has_own_parameters())
      return printer_.copy(function);
    for (const Node* child : function.children) {
      if (child == function.label) break;
      printer_.print(*child);
    }
    printer_.put(fmt::format(" fn {}(", pointers_.function_name()));
    for (const Node* parameter : function.parts) pointers_.print_parameter(*parameter);
    const std::string lane = clears ? lane_index() : "";
    if (clears && lane.empty())
      printer_.put(fmt::format("@builtin(local_invocation_index) {}: u32", spelling_.own("lane")));
    printer_.put(function.type != nullptr ? ") -> " : ")");
    if (function.type != nullptr) printer_.print(*function.type);
    printer_.put("{");
    if (!lane.empty()) printer_.put(fmt::format("let {} = {};", spelling_.own("lane"), lane));
    if (clears) printer_.put(clearing_.statements);
    pointers_.print_prologue();
    printer_.print(*function.value);
    if (watches()) printer_.put(spelling_.own("watch();"));
    if (lacks_return) {
      printer_.put("return ");
      printer_.print(*function.type);
      printer_.put("();");
    }
    printer_.put("}");
  }

  bool watches() const { return shader_.watches_loops && global_ == &entry_; }

  bool rewrite(const Node& node) {
    if (node.is_expression() && fold(node)) return true;
    if (node.is(Node::Kind::unary, "-")) put(" ");  // It takes `a--b` for a decrement.
    switch (node.kind) {
      case Node::Kind::label:
      case Node::Kind::name: return rewrite_name(node);
      case Node::Kind::attribute: return rewrite_attribute(node);
      case Node::Kind::declaration: return rewrite_declaration(node);
      case Node::Kind::statement: return rewrite_statement(node);
      case Node::Kind::assignment:
      case Node::Kind::binary:
        return node.text.starts_with('%') ? calls_.print_remainder(node) : rewrite_shift(node);
      case Node::Kind::call: return pointers_.print_call(node) || calls_.print(node);
      default: return false;
    }
  }

  bool put(std::string_view text) {
    printer_.put(text);
    return true;
  }

  /// Its own constants lack many functions, and evaluate both sides of `&&` and `||`.
  bool needs_folding(const Node& node) {
    if (const auto known = folds_.find(&node); known != folds_.end()) return known->second;
    const Module::Descent descent(module_, node.line);
    return folds_[&node] = is_constant_builtin(node.builtin()) ||
                           node.is(Node::Kind::binary, "&&") || node.is(Node::Kind::binary, "||") ||
                           (node.kind == Node::Kind::literal && is_hexadecimal(node.text) &&
                            is_float_literal(node.text)) ||
                           std::ranges::any_of(node.children, [&](const Node* child) {
                             return needs_folding(*child);
                           });
  }

  bool fold(const Node& node) {
    const Value* value =
        semantics_.is_constant(node) && needs_folding(node) ? semantics_.value_of(node) : nullptr;
    const std::string text = value != nullptr ? spelling_.value(*value) : "";
    return !text.empty() && put(" " + text + " ");
  }

  bool rewrite_name(const Node& node) {
    if (node.declaration != nullptr)
      return node.children.empty() && put(spelling_.name_of(*node.declaration));
    if (node.kind == Node::Kind::label) return false;
    // It lays matrices of two rows out again for a uniform, and aborts on some. Storage has the
    // same layout.
    if (node.text == "uniform" && bindings_.contains(global_) &&
        semantics_.type_of(*global_)->has_two_rows) {
      shader_.slots[bindings_.at(global_)].kind = ForeignShader::Kind::storage;
      return put("storage");
    }
    if (node.text == "push_constant") return put("immediate");
    // No copy can fill a texture of depths, so one of floats stands for it.
    constexpr std::string_view depth = "texture_depth_";
    return node.text.starts_with(depth) &&
           put(fmt::format("texture_{}<f32> ", node.text.substr(depth.size())));
  }

  bool rewrite_attribute(const Node& node) {
    if (node.text == "group") return put("@group(0)");
    if (node.text == "binding" && bindings_.contains(global_))
      return put(fmt::format("@binding({})", bindings_[global_]));
    return node.text == "diagnostic";
  }

  bool rewrite_declaration(const Node& node) {
    // It gives a variable its zeros once for each call, and not for each turn of a loop.
    if (node.declares("var") && loops_ > 0 && node.value == nullptr) {
      printer_.put("var " + spelling_.name_of(node) + " = ");
      printer_.print(*node.type);
      return put(node.end > node.type->end ? "();" : "()");
    }
    if (!node.declares("let") || node.value == nullptr) return false;
    if (pointers_.print_let(node)) return true;
    // It treats a `let` of a constant as a constant, and refuses `1 / zero` or `a[too_far]` even
    // where they never run.
    const Type* type = semantics_.is_constant(*node.value) ? semantics_.type_of(node) : nullptr;
    if (type == nullptr || type->kind > Type::Kind::vector || written_.contains(&node))
      return false;
    printer_.put("var " + spelling_.name_of(node));
    if (node.type != nullptr) {
      printer_.put(": ");
      printer_.print(*node.type);
    }
    printer_.put(" = ");
    printer_.print(*node.value);
    return put(node.end > node.value->end ? ";" : "");
  }

  bool rewrite_statement(const Node& node) {
    if (node.text == "return" && watches()) return put(spelling_.own("watch(); return;"));
    if (!is_loop(node)) return false;
    // The head of a `for` has room for one declaration only.
    const auto split = std::ranges::find_if(
        node.children, [&](const Node* part) { return pointers_.is_split(*part); });
    const Node* hoisted = split != node.children.end() ? *split : nullptr;
    if (hoisted != nullptr) {
      printer_.put("{");
      printer_.print(*hoisted);
      printer_.put(";");
    }
    ++loops_;
    printer_.copy(node, [&](const Node& part) {
      if (&part != hoisted) printer_.print(part);
    });
    --loops_;
    return put(hoisted != nullptr ? "}" : "");
  }

  /// A shift counts modulo the width in WGSL, and is undefined past it in SPIR-V.
  bool rewrite_shift(const Node& node) {
    if (!node.text.starts_with("<<") && !node.text.starts_with(">>")) return false;
    const Node& count = *node.children[1];
    const Type* shifted = semantics_.types.concrete(semantics_.type_of(*node.children[0]));
    if (shifted == nullptr || shifted->kind > Type::Kind::vector || semantics_.is_constant(count))
      return false;
    const Type* mask = semantics_.types.with_scalar(shifted, semantics_.types.scalar(uint32));
    printer_.copy_wrapping(
        node, 1, "((",
        fmt::format(") & {}({}))", spelling_.type(*mask), bits_of(shifted->scalar) - 1));
    return true;
  }

  ForeignShader& shader_;
  const Module module_;
  const Node& entry_;
  const std::set<const Node*> reached_ = find_reached();
  Semantics semantics_{module_};
  const Spelling spelling_{module_};
  Printer printer_{module_, [this](const Node& node) { return rewrite(node); }};
  Pointers pointers_{semantics_, spelling_, printer_, entry_};
  BuiltinCalls calls_{semantics_, spelling_, printer_};
  std::set<const Node*> written_;  // Or pointed to. A `let` among them is the driver's to refuse.
  Clearing clearing_;
  std::map<const Node*, std::size_t> bindings_;
  std::unordered_map<const Node*, bool> folds_;
  const Node* global_ = nullptr;  // The one that is being printed.
  int loops_ = 0;
};

}  // namespace

void adapt_wgsl(ForeignShader& shader, const Adaptation& adaptation) {
  with_stack(Module::stack_bytes, [&] { Rewriter(shader, adaptation).run(); });
}

}  // namespace lanewise::detail::foreign
