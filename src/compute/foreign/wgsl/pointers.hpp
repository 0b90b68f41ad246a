// wgpu-native passes a function only pointers to whole function and private variables: it refuses
// other address spaces, and aborts on a member or an element. So a function is printed once for
// each way in which its pointers are reached, and takes the variable and the indices instead.
#pragma once

#include "compute/foreign/wgsl/printer.hpp"
#include "compute/foreign/wgsl/spelling.hpp"

namespace lanewise::detail::foreign::wgsl {

class Pointers {
 public:
  Pointers(Semantics& semantics, const Spelling& spelling, Printer& printer, const Node& entry);

  /// Moves to the next function that has yet to be printed, or returns null.
  const Node* next_function();
  const std::string& function_name() const { return current_->second; }
  bool has_own_parameters() const {
    return std::ranges::all_of(current_->first.second, &Route::is_plain);
  }

  /// With a comma after each that stands for it.
  void print_parameter(const Node& parameter);
  /// What makes the pointers again from those.
  void print_prologue();
  /// These two return false for what needs no change.
  bool print_call(const Node& call);
  bool print_let(const Node& let);
  bool is_split(const Node& let) const { return passed_.contains(&let); }

 private:
  /// The way to a pointer, apart from the values that it takes.
  struct Route {
    const Node* global = nullptr;              // The variable, unless a pointer to it is passed.
    std::string root = {};                     // The type of that pointer.
    std::vector<std::string_view> steps = {};  // Members' names, and "" for each index.

    bool is_plain() const { return global == nullptr && steps.empty(); }
    auto operator<=>(const Route& other) const = default;
  };
  /// One of those values: a name, or else an index.
  struct Operand {
    std::string text;
    const Node* index = nullptr;
  };
  struct Trace {
    Route route;
    std::vector<Operand> operands = {};  // The root's pointer, if there is one, and the indices.
  };
  using Variants = std::map<std::pair<const Node*, std::vector<Route>>, std::string>;

  bool is_pointer(const Node& declaration);
  void mark_passed(const Node& function);
  std::string operand_name(const Node& pointer, std::size_t position) const;
  std::optional<Trace> trace_declaration(const Node& declaration);
  std::optional<Trace> trace(const Node& expression);
  void check_argument(const Node& parameter, const Node& argument, const Route& route);
  void print_operand(const Operand& operand);
  void print_pointer(const Node& pointer);
  const std::string& request(const Node& function, std::vector<Route> routes);

  Semantics& semantics_;
  const Spelling& spelling_;
  Printer& printer_;
  Variants variants_;
  std::deque<Variants::const_iterator> pending_;
  Variants::const_iterator current_;
  std::size_t bytes_ = 0;                // Of the source of the variants.
  std::map<const Node*, Route> routes_;  // Of the current function's parameters and `let`s.
  std::set<const Node*> passed_;         // Its `let`s from which an argument is reached.
};

}  // namespace lanewise::detail::foreign::wgsl
