// What a canonical program needs to give the same bits in every run and on every device.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "passes/reproducible/accumulators.hpp"

namespace lanewise::detail::passes {

/// Throws `Unsupported` at the first thing in a user's program whose result depends on the device,
/// or on the order of the lanes.
void require_reproducible(const ir::Program& program);

/// The same for a problem at this site. Neither text has a full stop.
[[noreturn]] void refuse_irreproducible(const ir::Program& program, int site,
                                        std::string_view problem, std::string_view remedy);

/// An atomic that may meet one of another kind through an overlapping parameter, or null. `homes`
/// is that of `RewriteOptions`.
const ir::Instr* find_mixed_kinds(const ir::Program& program, const std::vector<int>& homes);

/// For a parameter that cannot share the words of another.
[[noreturn]] void refuse_overlap(const ir::Program& program, int array, int sum);

/// Whether `make_reproducible` could change it, or refuse it.
bool depends_on_order(const ir::Program& program);

struct RewriteOptions {
  /// For each parameter, the first of those that overlap it, or overlap one that does.
  std::vector<int> homes;
  /// Whether atomics have only 32 bits.
  bool has_short_atomics = false;
};

/// A launch, as kernels whose results do not depend on the order of their lanes.
struct Rewritten {
  /// By the parameter whose floats are added to. If there are any, both kernels take more
  /// parameters: `count_element` for the number of terms, and then the tags and the words of
  /// each. All start as zeros.
  std::map<int, Accumulators> sums = {};
  ir::Program main = {};
  /// It runs before `main`, and finds the tags and the count.
  ir::Program survey = {};
  ElementType count_element = {};
  /// The parameters that the survey needs to write, and those of which it needs at most the shape.
  std::vector<int> written = {}, unread = {};
};

Rewritten make_reproducible(const ir::Program& program, const RewriteOptions& options);

/// It runs after `main`, with a lane for each element, and takes the array, the count and the
/// words.
ir::Program finishing_kernel(const Rewritten& rewritten, int parameter, int rank);

}  // namespace lanewise::detail::passes
