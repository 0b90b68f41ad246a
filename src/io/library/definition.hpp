// A kernel or a stencil as bytes: its canonical program, in which the fused products and the checks
// are settled, with the marks that its derivatives need.
#pragma once

#include "io/library/wire.hpp"
#include "ir/program.hpp"

namespace lanewise::detail::io {

struct Definition {
  bool is_stencil = false;
  ir::Program program;
  bool takes_any_rank = false;  // Of a kernel.
  /// Of a stencil: see `grid::Recipe`.
  std::vector<ElementType> written_parameters = {}, written_results = {};
};

std::string write_definition(const Definition& definition);
/// Every number in the result names something that exists, and blocks nest within the limit.
/// Nothing more is known of it until `require_sound` has seen it.
Definition read_definition(std::string_view bytes);

/// Throws `Malformed` unless the language could have recorded it, as far as any pass relies on
/// that.
void require_sound(const Definition& definition);

}  // namespace lanewise::detail::io
