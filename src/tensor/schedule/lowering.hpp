// One attempt to write vertices as the steps of a kernel's body. What the body stores is left to
// the classes that derive from it: roots in `lower.cpp`, a transform's ends in `lower_ends.cpp`.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "tensor/schedule/body.hpp"
#include "tensor/schedule/cones.hpp"

namespace lanewise::detail::tensor {

/// Of the vertices inside one another in a kernel.
inline constexpr int most_depth = 600;

struct LoweringSource {
  const Graph& graph;
  const Machine& machine;
  const std::vector<Cone>& cones;
  /// For each vertex, the moment from which it counts as a root; and the moment that is meant.
  const std::vector<int>& root_since;
  int moment;
};

struct Lowered {
  /// It stores every root. Arrays are vertices, and numbers and gathers' sources are inputs.
  std::optional<Body> body;
  /// The sizes of the axes that the first root's elements are laid out on.
  std::vector<std::int64_t> domain;
  /// Without a body: a vertex that would have to be stored, or -1 if the roots do not go together.
  int obstacle = -1;
};

/// Ends an attempt. With a split, another is made.
struct Obstacle {
  int vertex = -1;
  Split split = {};
};

/// The sizes of the axes that have more than one index.
std::vector<std::int64_t> domain_of(const Shape& shape);
/// Gives each element of a reduction's operand its row-major position among the axes that are
/// reduced, or among the others.
Layout numbering(const Shape& shape, const Shape& reduced, bool takes_reduced);

/// That of a reduction, if it has one.
std::optional<FixedOrder> fixed_order_of(const Graph& graph, int reduction);

/// Splits axes, if it may, until an attempt succeeds or that cannot help.
Lowered lower_with(std::vector<std::int64_t> domain, bool may_split,
                   const std::function<Body(const std::vector<std::int64_t>&)>& attempt);

class Lowering {
 public:
  Lowering(const LoweringSource& source, std::span<const int> roots,
           const std::vector<std::int64_t>& domain);
  virtual ~Lowering() = default;

 protected:
  /// The step that gives a vertex's element, or an input's.
  virtual int value_of(int vertex, const Affine& position, const Box& box);
  int read(int reader, int input, const Affine& position, const Box& box);
  /// Equal steps are one.
  int add(Step step, const std::optional<Affine>& index = {});
  Affine follow(int vertex, const Layout& view, const Affine& position, const Box& box) const;
  void use_array(int array);
  /// Names the largest part so far that could be a kernel of its own.
  [[noreturn]] void give_up_on_size() const;

  const LoweringSource& source_;
  const Graph& graph_;
  std::span<const int> roots_;
  Box whole_;
  Affine everywhere_;
  Box box_;  // With one index on each expanded axis.
  AxisSet reduced_ = 0;

  Body body_;
  /// The roots, each with its element at an index of the kernel, unless any may be computed there.
  std::map<int, std::optional<Affine>> placed_;
  std::map<int, std::size_t> steps_within_;

 private:
  int converted(int step, DType type);
  int compute(int v, const Affine& position, const Box& box);
  int join(int v, const Affine& position, const Box& box);
  int gather(int v, const Affine& position, Box box);
  template <class AddElements>
  int reduce(int v, int axis, const AddElements& add_elements);
  int reduce_across(int v);
  int reduce_within(int v, const Affine& position, Box box);

  std::map<int, int> inner_axes_;
  std::set<int> arrays_;
  std::unordered_map<std::string, int> known_steps_, known_values_;
  std::vector<bool> can_fault_;
  std::vector<int> picks_;  // The steps that give the indices of the axes after `most_own_axes`.
  int innermost_ = -1;      // The vertex that is being computed, unless it is a root.
  int depth_ = 0;
  bool is_recomputing_ = false;
};

}  // namespace lanewise::detail::tensor
