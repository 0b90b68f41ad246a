#include "compute/foreign/wgsl/pointers.hpp"

#include "core/report.hpp"

namespace lanewise::detail::foreign::wgsl {
namespace {

constexpr std::size_t most_added_bytes = 4 << 20;
constexpr std::size_t most_steps = 256;

const Node* function_called(const Module& module, const Node& node) {
  const Node* callee = node.kind == Node::Kind::call ? node.children[0]->declaration : nullptr;
  if (callee == nullptr || !callee->declares("fn")) return nullptr;
  if (callee->parts.size() + 1 == node.children.size()) return callee;
  module.fail(
      node,
      fmt::format("\"{}\" is given {} arguments", callee->label->text, node.children.size() - 1),
      fmt::format("give it {}.", callee->parts.size()));
}

/// Of a parameter that is known to be a pointer.
std::string_view space_of(const Node& parameter) {
  const Node* type = parameter.type;
  while (type->declaration != nullptr) type = type->declaration->type;
  return type->children[0]->text;
}

}  // namespace

Pointers::Pointers(Semantics& semantics, const Spelling& spelling, Printer& printer,
                   const Node& entry)
    : semantics_(semantics), spelling_(spelling), printer_(printer) {
  request(entry, std::vector<Route>(entry.parts.size()));
}

const std::string& Pointers::request(const Node& function, std::vector<Route> routes) {
  std::string name = spelling_.name_of(function);
  if (!std::ranges::all_of(routes, &Route::is_plain))
    name = spelling_.own(fmt::format("{}_{}", variants_.size(), name));
  const auto [found, is_new] = variants_.try_emplace({&function, std::move(routes)}, name);
  if (!is_new) return found->second;
  pending_.emplace_back(found);
  bytes_ += function.end - function.begin;
  const auto is_long = [](const Route& route) { return route.steps.size() > most_steps; };
  if (bytes_ > semantics_.module.text.size() + most_added_bytes ||
      std::ranges::any_of(found->first.second, is_long)) {
    semantics_.module.fail(function,
                           "this function is passed pointers to too many different places",
                           "pass whole variables, or values. A function must not call itself.");
  }
  return found->second;
}

bool Pointers::is_pointer(const Node& declaration) {
  const Type* type = semantics_.type_of(declaration);
  return type != nullptr && type->kind == Type::Kind::pointer;
}

void Pointers::mark_passed(const Node& function) {
  walk(function, [&](const Node& node) {
    const Node* callee = function_called(semantics_.module, node);
    for (std::size_t k = 0; callee != nullptr && k < callee->parts.size(); ++k) {
      if (!is_pointer(*callee->parts[k])) continue;
      const Node* start = node.children[k + 1]->start();
      while (start != nullptr && start->declares("let") && start->value != nullptr &&
             passed_.insert(start).second)
        start = start->value->start();
    }
  });
}

const Node* Pointers::next_function() {
  if (pending_.empty()) return nullptr;
  current_ = pending_.front();
  pending_.pop_front();
  const auto& [function, routes] = current_->first;
  routes_.clear();
  for (std::size_t k = 0; k < routes.size(); ++k) routes_[function->parts[k]] = routes[k];
  passed_.clear();
  mark_passed(*function);
  return function;
}

std::string Pointers::operand_name(const Node& pointer, std::size_t position) const {
  return spelling_.own(fmt::format("part{}_{}", pointer.begin, position));
}

std::optional<Pointers::Trace> Pointers::trace_declaration(const Node& declaration) {
  const std::string name = spelling_.name_of(declaration);
  if (declaration.declares("var")) {
    const std::string_view space = declaration.address_space();
    if (space != "function" && space != "private") return Trace{{&declaration}};
    const Type* type = semantics_.type_of(declaration);
    const std::string stored = type != nullptr ? spelling_.type(*type) : "";
    return Trace{{nullptr, fmt::format("ptr<{}, {}>", space, stored)}, {{"&" + name}}};
  }
  const auto found = routes_.find(&declaration);
  if (found == routes_.end()) return std::nullopt;
  Trace trace{found->second};
  if (trace.route.is_plain()) return Trace{trace.route, {{name}}};
  const std::size_t count =
      std::ranges::count(trace.route.steps, "") + (trace.route.global == nullptr ? 1 : 0);
  for (std::size_t k = 0; k < count; ++k) trace.operands.push_back({operand_name(declaration, k)});
  return trace;
}

std::optional<Pointers::Trace> Pointers::trace(const Node& expression) {
  const Module::Descent descent(semantics_.module, expression.line);
  if (expression.kind == Node::Kind::name && expression.declaration != nullptr)
    return trace_declaration(*expression.declaration);
  if (!expression.is_part_of_child()) return std::nullopt;
  std::optional<Trace> whole = trace(*expression.children[0]);
  if (!whole || expression.kind == Node::Kind::unary) return whole;
  whole->route.steps.push_back(expression.text);
  if (expression.kind == Node::Kind::index) whole->operands.push_back({"", expression.children[1]});
  return whole;
}

void Pointers::print_operand(const Operand& operand) {
  if (operand.index == nullptr) return printer_.put(operand.text);
  printer_.put("u32(");
  printer_.print(*operand.index);
  printer_.put(")");
}

void Pointers::print_pointer(const Node& pointer) {
  const Route& route = routes_.at(&pointer);
  std::size_t used = 0;
  std::string text = route.global != nullptr ? spelling_.name_of(*route.global)
                                             : fmt::format("(*{})", operand_name(pointer, used++));
  for (const std::string_view step : route.steps)
    text += step.empty() ? fmt::format("[{}]", operand_name(pointer, used++))
                         : fmt::format(".{}", step);
  printer_.put(fmt::format("let {} = &{};", spelling_.name_of(pointer), text));
}

void Pointers::print_parameter(const Node& parameter) {
  const Route& route = routes_.at(&parameter);
  if (route.is_plain()) {
    printer_.print(parameter);
    return printer_.put(",");
  }
  std::size_t used = 0;
  if (route.global == nullptr)
    printer_.put(fmt::format("{}: {},", operand_name(parameter, used++), route.root));
  for (const std::string_view step : route.steps) {
    if (step.empty()) printer_.put(operand_name(parameter, used++) + ": u32,");
  }
}

void Pointers::print_prologue() {
  for (const Node* parameter : current_->first.first->parts) {
    if (!routes_.at(parameter).is_plain()) print_pointer(*parameter);
  }
}

bool Pointers::print_let(const Node& let) {
  const std::optional<Trace> traced = is_split(let) ? trace(*let.value) : std::nullopt;
  if (!traced) return false;
  routes_[&let] = traced->route;
  if (traced->route.is_plain()) return false;
  for (std::size_t k = 0; k < traced->operands.size(); ++k) {
    printer_.put(fmt::format("let {} = ", operand_name(let, k)));
    print_operand(traced->operands[k]);
    printer_.put(";");
  }
  print_pointer(let);
  return true;
}

// The driver no longer sees the parameter's type.
void Pointers::check_argument(const Node& parameter, const Node& argument, const Route& route) {
  const std::string_view space = space_of(parameter);
  const Type* given = semantics_.type_of(argument);
  const bool in_space =
      route.global != nullptr
          ? route.global->address_space() == space
          : route.root.empty() || route.root.starts_with(fmt::format("ptr<{},", space));
  if (in_space && (given == nullptr || given == semantics_.type_of(parameter))) return;
  semantics_.module.fail(
      argument, fmt::format("this is not a pointer of the type of \"{}\"", parameter.label->text),
      fmt::format("pass &variable, with that type, in the address space {}.", space));
}

bool Pointers::print_call(const Node& call) {
  const Node* callee = function_called(semantics_.module, call);
  if (callee == nullptr) return false;
  std::vector<std::optional<Trace>> traces;
  std::vector<Route> routes;
  for (const Node* parameter : callee->parts) {
    const Node& argument = *call.children[traces.size() + 1];
    const auto& traced =
        traces.emplace_back(is_pointer(*parameter) ? trace(argument) : std::nullopt);
    if (traced) check_argument(*parameter, argument, traced->route);
    routes.push_back(traced ? traced->route : Route());
  }
  const std::string& name = request(*callee, routes);
  if (std::ranges::all_of(routes, &Route::is_plain)) return false;
  printer_.put(name + "(");
  for (std::size_t k = 0; k < traces.size(); ++k) {
    const std::optional<Trace>& traced = traces[k];
    if (!traced || routes[k].is_plain()) {
      printer_.print(*call.children[k + 1]);
      printer_.put(",");
      continue;
    }
    for (const Operand& operand : traced->operands) {
      print_operand(operand);
      printer_.put(",");
    }
  }
  printer_.put(")");
  return true;
}

}  // namespace lanewise::detail::foreign::wgsl
