// Makes a failing random kernel smaller. Cut parts are still generated, so the rest stays the same.
#pragma once

#include <functional>
#include <vector>

namespace lanewise::tests {

/// A statement or an expression.
struct Part {
  static constexpr int kept = -2;
  static constexpr int dropped = -1;  // What it gave becomes a constant.

  int cut = kept;  // Or the number of the operand that takes its place.
  int operands = 0;
  int end = 0;  // The first part that is not inside this one.
};

/// `parts` are in the order in which they begin. `fails` tries the kernel with their cuts.
inline void shrink(std::vector<Part>& parts, const std::function<bool()>& fails) {
  for (bool shrank = true; shrank;) {
    shrank = false;
    for (int k = 0; k < std::ssize(parts);
         k = parts[k].cut == Part::dropped ? parts[k].end : k + 1) {
      for (int cut = Part::dropped; parts[k].cut == Part::kept && cut < parts[k].operands; ++cut) {
        parts[k].cut = cut;
        if (!fails()) parts[k].cut = Part::kept;
        shrank = shrank || parts[k].cut == cut;
      }
    }
  }
}

}  // namespace lanewise::tests
