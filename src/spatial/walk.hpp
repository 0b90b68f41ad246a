// Goes through the leaves of a tree whose boxes pass a test.
//
// It has no stack. A bit for each node above says whether that node's other child is still to come,
// and the way back follows the parents. So a walk is a few variables: walks nest, stay in
// registers, and need no log for a derivative.
#pragma once

#include <functional>
#include <optional>

#include "lanewise/spatial/structure.hpp"
#include "spatial/points.hpp"

namespace lanewise::detail::spatial {

struct Verdict {
  Value passes;
  /// If there is one, the child with the lesser goes first.
  std::optional<Value> nearness = {};
};
using BoxTest = std::function<Verdict(const Box&)>;

class Walk {
 public:
  Walk(const Parameters& tree, Location where);

  /// Opens a loop, which `end_block` closes, and gives the position of each box.
  Value begin(const BoxTest& test);

 private:
  void go_down(const BoxTest& test);
  void go_to_waiting_child();
  Value link(const Value& node, int which) const;
  Value has_waiting_child() const;

  AnyArray boxes_, links_;
  int axes_;
  Location where_;
  Value at_{int32, 0}, parent_{int32, 0}, is_done_here_{bool_, false};
  /// The lowest bit is the parent's. Codes and positions have 90 bits, so no tree is deeper.
  Point trail_;
};

/// A ray against boxes. Rounding may let it meet one that it only nearly touches, but never miss
/// one.
class Ray {
 public:
  /// Checks its arguments. `subject` is for the message.
  Ray(const Point& origin, const Point& direction, const Value& limit, const char* subject,
      Location where);

  /// Without `is_exact`, a ray that lies in the plane of a box's side may miss the box.
  Verdict meets(const Box& box, const Value& limit, bool is_exact) const;

  const Point origin;
  const Point direction;  // Of length 1.

 private:
  Point inverse_;
};

}  // namespace lanewise::detail::spatial
